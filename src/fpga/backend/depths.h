// Generated from hw/pipeline.toml by `scripts/generate isa`. Do not edit.
// clang-format off
#pragma once

#include <bit>
#include <cstdint>

#include "fpga/backend/hardware.h"

namespace dtrans::depths {

constexpr std::size_t clog2(std::size_t count) { return std::bit_width(count - 1); }
constexpr std::size_t tree_cycles(std::size_t count) { return (clog2(count) + 1) / 2; }
constexpr std::size_t larger(std::size_t a, std::size_t b) { return a > b ? a : b; }

inline constexpr std::size_t kBlock = 64;  ///< Values that share an exponent.
inline constexpr std::size_t kLineBytes = 256;  ///< What an address counts.
inline constexpr std::size_t kTableEntries = 16;  ///< Outputs whose constants fill one line.
inline constexpr std::size_t kTableTokens = kLineBytes / kTableEntries;  ///< Tokens that share a table of embeddings: each has a byte of every entry.
inline constexpr std::size_t kRunWords = 4;  ///< Words of logits in a run, which the `top` sink keeps or drops together. Its heap takes this many cycles for each run.
inline constexpr std::size_t kBestRuns = 64;  ///< Runs that it keeps of each row.
inline constexpr std::size_t kBatch = 16;  ///< Values that are interleaved in a series, which hides the latency of its steps.
inline constexpr std::size_t kRouteSteps = 12;  ///< Multiply-adds in the series for a route's power.
inline constexpr std::size_t kDecaySteps = 41;  ///< Multiply-adds in the series for a decay.
inline constexpr std::size_t kChains = 8;  ///< Columns of the delta rule's state that are interleaved in a lane, which hides the adders' latency.
inline constexpr std::size_t kDeltaRegion = 256;  ///< Blocks from the `delta` sink's queries to its keys, and on to its values.
inline constexpr std::size_t kLinkBytes = 32;  ///< Bytes in a beat between two cards.
inline constexpr std::size_t kFrameBeats = 3;  ///< Beats that carry a block, with its header and checksum.
inline constexpr std::size_t kProgramLines = 8;  ///< Lines of instructions that are read ahead of the planner.
inline constexpr std::size_t kTasks = 16;  ///< Tasks between the planner and the dispatcher.
inline constexpr std::size_t kVectorTasks = 16;  ///< Tasks between the dispatcher and the vector unit.
inline constexpr std::size_t kBursts = 32;  ///< Reads in flight.
inline constexpr std::size_t kWrites = 32;  ///< Writes in flight, for each lane.
inline constexpr std::size_t kHeldQueries = 2;  ///< Queries in a lane: one in use, and the next.
inline constexpr std::size_t kScoreBanks = 4;  ///< Queries between the QK stage and the end of the PV stage.
inline constexpr std::size_t kPages = 4;  ///< Pages of results between the lanes and the epilogue.
inline constexpr std::size_t kOrders = 256;  ///< Writes that wait in the store unit.
inline constexpr std::size_t kOrderRoom = kOrders / 2;  ///< The drain stops here, since the epilogue cannot stall.
inline constexpr std::size_t kHeldWrites = kWrites;  ///< Writes of f32 values that the store unit collects and sends together.
inline constexpr std::size_t kRingTasks = 8;  ///< Tasks between the dispatcher and the ring.
inline constexpr std::size_t kOwnBlocks = 512;  ///< This card's blocks that wait to be sent round the ring.
inline constexpr std::size_t kOwnRoom = kOwnBlocks - 64;  ///< Their instruction stops here, since the epilogue cannot stall.
inline constexpr std::size_t kCredits = 512;  ///< Blocks that a card can take from the one before: enough for a round trip of 2000 cycles.
inline constexpr std::size_t kLinkFrames = 4;  ///< Frames that wait for a link to take them.
inline constexpr std::int64_t kRamCycles = 2;  ///< From an address to its data.
inline constexpr std::int64_t kFifoCycles = 2;  ///< From a push to the cycle in which a FIFO shows the entry.
inline constexpr std::int64_t kRotateCycles = 2;
inline constexpr std::int64_t kNormaliseCycles = 3;
inline constexpr std::int64_t kConvertCycles = 1 + kNormaliseCycles;
inline constexpr std::int64_t kMultiplyCycles = 4;
inline constexpr std::int64_t kAddCycles = 3 + kNormaliseCycles;
inline constexpr std::int64_t kInterpolateCycles = 3;
inline constexpr std::int64_t kGateCycles = 3 + kInterpolateCycles + kNormaliseCycles;
inline constexpr std::int64_t kInverseCycles = kInterpolateCycles + kNormaliseCycles;
inline constexpr std::int64_t kMergeLoop = 8;  ///< Between two merges into one slot.
inline constexpr std::int64_t kSumLoop = 8;  ///< Between two terms of a route's total.
inline constexpr std::int64_t kRestCycles = static_cast<std::int64_t>(2 * kMultiplyCycles + kAddCycles + 4 - kChains);  ///< After a group's deltas are started, until its update may be.
inline constexpr std::int64_t kCrossingCycles = 6;  ///< From a lane to its port, on a chip of four dies.
inline constexpr std::int64_t kEndCycles = 5;  ///< From the last retirement until the core is idle.
inline constexpr std::int64_t kResetCycles = 512;  ///< Long enough to empty every pipeline.
inline constexpr std::int64_t kOperandsAt = kRamCycles;
inline constexpr std::int64_t kMultiplyAt = kOperandsAt + 2;
inline constexpr std::int64_t kFloatAt = kMultiplyAt + 2;  ///< An f32 value from the stream.
inline constexpr std::int64_t kDeltaAt = kFloatAt - kRamCycles - 1;
inline constexpr std::int64_t kUpdatedAt = kFloatAt + kMultiplyCycles + kAddCycles + 1;
inline constexpr std::int64_t kAnswerAt = kUpdatedAt + kMultiplyCycles;
inline constexpr std::int64_t kConstantsAt = kRamCycles + 1;
inline constexpr std::int64_t kMergeAt = 2 * kRamCycles + kRotateCycles;
inline constexpr std::int64_t kMergedAt = kMergeAt + 2;
inline constexpr std::int64_t kInputScaleAt = kMergedAt + kConvertCycles + kInverseCycles + 1;
inline constexpr std::int64_t kWeightScaleAt = kInputScaleAt - kMultiplyCycles;
inline constexpr std::int64_t kConvertAt = kWeightScaleAt - kConvertCycles;
inline constexpr std::int64_t kBiasAt = kInputScaleAt + kMultiplyCycles;
inline constexpr std::int64_t kOutputAt = kBiasAt + kAddCycles;
inline constexpr std::int64_t kRopeAt = kOutputAt + kGateCycles + 1;
inline constexpr std::int64_t kResidualAt = kRopeAt + kMultiplyCycles + 1;
inline constexpr std::int64_t kScalarAt = kInputScaleAt + 2;  ///< From the step in which `route` or `decay` asks for a value until it has it.
inline constexpr std::int64_t kScanCycles = kScalarAt + 3;  ///< From a scan's last step until it has the best score.
inline constexpr std::int64_t kStateStored = kUpdatedAt + kCrossingCycles + 1;  ///< From the step that updates a beat's last float until the store unit sends its write.

/// The pipeline depths that depend on the hardware file.
struct Pipeline {
  explicit Pipeline(const backend::Hardware& hardware)
      : token_rows(hardware.token_rows),
        tile_tokens(hardware.tile_tokens),
        beat_bytes(hardware.beat_bytes),
        max_head(hardware.max_head),
        double_attention(hardware.double_attention ? 1 : 0),
        lanes(hardware.lanes),
        epilogue_width(hardware.epilogue_width),
        max_width(hardware.max_width),
        scratch(hardware.scratch),
        queue_bytes(hardware.queue_bytes),
        max_hidden(hardware.max_hidden),
        queries(hardware.queries),
        rope_tables(hardware.rope_tables),
        delta_head(hardware.delta_head) {}

  std::size_t token_rows;
  std::size_t tile_tokens;
  std::size_t beat_bytes;
  std::size_t max_head;
  std::size_t double_attention;
  std::size_t lanes;
  std::size_t epilogue_width;
  std::size_t max_width;
  std::size_t scratch;
  std::size_t queue_bytes;
  std::size_t max_hidden;
  std::size_t queries;
  std::size_t rope_tables;
  std::size_t delta_head;

  std::size_t tokens = token_rows / 2;  ///< The array is two rows of weights by this many tokens.
  std::size_t groups = tile_tokens / tokens;  ///< Groups of that many tokens in a tile.
  std::size_t slices = kBlock / beat_bytes;  ///< Beats in a block.
  std::size_t parts = max_head / kBlock;  ///< Blocks in the widest head.
  std::size_t pairs = (parts + 1) / 2;  ///< Pairs of those blocks. `attend` takes a head's values a pair at a time.
  std::size_t attend_rows = double_attention > 0 ? 2 : 1;  ///< The rows whose queries `attend` takes together.
  std::size_t banks = larger(std::bit_ceil(lanes) * attend_rows, epilogue_width);  ///< Banks of the memory that gathers the lanes' results.
  std::size_t row_banks = banks / attend_rows;  ///< A lane's results for the second of those rows count as those of the lane this much higher.
  std::size_t bank_outputs = kBlock / banks;  ///< A bank's share of a block of outputs.
  std::size_t largest_team = std::bit_ceil(lanes + 1) / 2;  ///< The most lanes in a team: a power of two. As many share the delta rule.
  std::size_t spills = largest_team < lanes ? 1 : 0;  ///< Whether the outputs that the lanes make together can lie in two blocks.
  std::size_t block_words = kBlock / epilogue_width;  ///< Cycles that a block takes to enter the epilogue.
  std::size_t line_beats = kLineBytes / beat_bytes;
  std::size_t line_words = line_beats / 2;  ///< A word of a lane's queue is two beats.
  std::size_t width_blocks = max_width / kBlock;
  std::size_t run_blocks = kBestRuns * kRunWords / block_words;  ///< Blocks that those runs fill. One more block holds each run's first token.
  std::size_t vector_units = scratch > 0 ? 1 : 0;
  std::size_t norms = scratch > 0 ? 8 : 1;  ///< Sets of a norm's constants.
  std::size_t open_pages = kPages - spills;  ///< Pages that may be in use. The next must be free for outputs that spill into it.
  std::size_t queue_words = queue_bytes / (2 * beat_bytes);
  std::size_t odd_ultra_depth = lanes * queue_bytes < 8388608 ? 4096 : 2048;  ///< The depth from which a queue's odd beats take URAM, even if they fill only half of it.
  std::size_t buffer_blocks = (max_width + max_hidden) / kBlock;  ///< Blocks in a row of activations.
  std::size_t page_words = larger(kBlock, 2 * bank_outputs * std::bit_ceil(tile_tokens));
  std::size_t constants_depth = std::bit_ceil(kPages * 2 * bank_outputs + kTableEntries);  ///< Constants for every page, and for a table that is sent ahead of its pages.
  std::size_t query_slots = parts > 1 ? 2 : 1;  ///< A query's slots: one for each block of a pair.
  std::size_t slots = queries * query_slots;  ///< Partial sums of attention that wait to be merged.
  std::size_t slot_words = row_banks * bank_outputs;  ///< A slot holds a block for each team.
  std::size_t rope_blocks = rope_tables * parts;
  std::size_t rope_words = rope_blocks * tile_tokens * block_words;
  std::size_t residual_words = width_blocks * tile_tokens * block_words;
  std::size_t candidate_words = tile_tokens * kBestRuns * kRunWords;
  std::size_t scratch_blocks = scratch / kBlock;  ///< Blocks in a row of the scratch buffer.
  std::size_t gain_blocks = scratch_blocks > 512 ? 1024 : 2 * scratch_blocks;  ///< Enough that a load of gains seldom waits for a vector to end.
  std::size_t group_floats = kChains * delta_head;  ///< Floats of the state that wait between a lane's two passes over them.
  std::int64_t dot_cycles = static_cast<std::int64_t>(4 + tree_cycles(beat_bytes / 8));
  std::int64_t reduce_cycles = static_cast<std::int64_t>(tree_cycles(epilogue_width) + block_words);
  std::int64_t align_cycles = reduce_cycles + 4;
  std::int64_t hadamard_cycles = static_cast<std::int64_t>(clog2(kBlock) + block_words - 1);
  std::int64_t narrow_cycles = reduce_cycles + 5;
  std::int64_t rank_cycles = static_cast<std::int64_t>(clog2(epilogue_width) + kRunWords + 3);  ///< From a run's first word until the `top` sink knows where to keep it.
  std::int64_t lane_tree_cycles = static_cast<std::int64_t>(tree_cycles(larger(lanes, 2)));  ///< Between the centre and the lanes, each way.
  std::int64_t block_spacing = static_cast<std::int64_t>(larger(4, slices + 2));  ///< Between two blocks of an `all_gather`. Its norm takes four.
  std::int64_t block_at = kMultiplyAt + dot_cycles + 1;
  std::int64_t totals_late = block_at - 1 - kOperandsAt;  ///< From a block of operands until the array needs their total.
  std::int64_t result_at = static_cast<std::int64_t>(kResidualAt + kAddCycles + vector_units);
  std::int64_t gained_at = result_at + 1 + kMultiplyCycles;
  std::int64_t squares_at = result_at + align_cycles + 1 + reduce_cycles;
  std::int64_t quantised_at = gained_at + align_cycles + hadamard_cycles + narrow_cycles;
  std::int64_t round_trip = 2 * (1 + lane_tree_cycles);  ///< To a lane and back: a register and the tree, each way.
  std::int64_t sum_landed = static_cast<std::int64_t>(round_trip + block_at + 3 + token_rows + kRotateCycles + 1);  ///< From a matmul's last step of a page until the drain has it.
  std::int64_t pv_landed = static_cast<std::int64_t>(round_trip + kMultiplyAt + 3 + beat_bytes + kRotateCycles + 1);  ///< The same, from the PV stage's last step.
  std::int64_t line_landed = round_trip + kFloatAt + kRotateCycles + 1;  ///< The same, from the step that sends a line's last float.
  std::int64_t delta_landed = round_trip + kAnswerAt + kRotateCycles + 1;  ///< The same, from the step that sends the delta rule's last output of a block.
  std::int64_t scored = round_trip + block_at + 3;  ///< From the QK stage's last step of a query until its softmax is ready.
  std::int64_t sum_of_squares_at = squares_at + 7 + kNormaliseCycles;  ///< After the first word of a row's last block.
  std::int64_t norm_factor_at = sum_of_squares_at + kMultiplyCycles + kAddCycles + kInverseCycles;
};

}  // namespace dtrans::depths
