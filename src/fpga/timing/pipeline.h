// The depths of the core's queues and pipelines. Each is read from the RTL, under the same name.
#pragma once

#include <bit>

#include "base/numerics/block.h"
#include "fpga/backend/hardware.h"
#include "fpga/timing/processes.h"

namespace dtrans::timing {

using backend::kLineBytes;
using numerics::kBlock;

// dtrans_core_pkg.sv, and the units in hw/rtl/control.
inline constexpr std::size_t kBursts = 32;
inline constexpr std::size_t kWrites = 32;
inline constexpr std::size_t kScoreBanks = 4;
inline constexpr std::size_t kPages = 4;
inline constexpr std::size_t kTasks = 16;
inline constexpr std::size_t kHeldQueries = 2;
inline constexpr std::size_t kOrderRoom = 128;
inline constexpr std::size_t kLineInstructions = 8;
inline constexpr std::size_t kQueuedInstructions = 4 * kLineInstructions;
inline constexpr std::size_t kFragmentBytes = 8;
inline constexpr Cycle kMergeLoop = 8;

/// From a push to the cycle in which a `fifo` shows the entry.
inline constexpr Cycle kFifo = 2;

constexpr Cycle cycles(std::size_t count) { return static_cast<Cycle>(count); }

constexpr Cycle tree_cycles(std::size_t count) { return (std::countr_zero(count) + 1) / 2; }

struct Pipeline {
  explicit Pipeline(const backend::Hardware& it)
      : slices(kBlock / it.beat_bytes),
        line_words(kLineBytes / it.beat_bytes / 2),
        block_words(kBlock / it.epilogue_width),
        tree(tree_cycles(it.lanes)) {
    // dtrans_lane_pkg.sv. An order takes a register and the tree to reach a lane, and so does its
    // answer.
    constexpr Cycle kMultiplyAt = 4;
    constexpr Cycle kGather = 3;  // The rotator, and `landed_o`.
    const Cycle block_at = kMultiplyAt + 4 + tree_cycles(it.beat_bytes / 8) + 1;
    const Cycle there_and_back = 2 * (1 + tree);
    sum_landed = there_and_back + block_at + 2 + 1 + cycles(it.token_rows) + kGather;
    pv_landed = there_and_back + kMultiplyAt + 2 + 1 + cycles(it.beat_bytes) + kGather;
    scored = there_and_back + block_at + 3;

    // dtrans_float_pkg.sv and dtrans_epilogue_pkg.sv, whose times count from a register after the
    // drain.
    constexpr Cycle kNormalise = 3;
    constexpr Cycle kConvert = 1 + kNormalise;
    constexpr Cycle kMultiply = 4;
    constexpr Cycle kAdd = 3 + kNormalise;
    constexpr Cycle kInverse = 3 + kNormalise;
    constexpr Cycle kGate = 6 + kNormalise;
    constexpr Cycle kMergedAt = 8;
    constexpr Cycle kOutputAt = kMergedAt + kConvert + kInverse + 1 + kMultiply + kAdd;
    constexpr Cycle kResultAt = kOutputAt + kGate + 1 + kMultiply + 1 + kAdd;
    constexpr Cycle kSquares = 6 + 1 + kNormalise;  // dtrans_norm_squares.sv.
    const Cycle reduce = tree_cycles(it.epilogue_width) + cycles(block_words);
    const Cycle align = reduce + 4;
    const Cycle hadamard = 6 + cycles(block_words) - 1;
    gained = 1 + kResultAt + 1 + kMultiply;
    quantised = gained + align + hadamard + reduce + 5;
    norm_factor = 1 + kResultAt + align + 1 + reduce + kSquares + kMultiply + kAdd + kInverse;
  }

  std::size_t slices;
  std::size_t line_words;
  std::size_t block_words;
  Cycle tree;

  // From the last step of a page, or of a query's scores.
  Cycle sum_landed;
  Cycle pv_landed;
  Cycle scored;

  // From the drain's issue of a word.
  Cycle gained;
  Cycle quantised;
  Cycle norm_factor;
};

}  // namespace dtrans::timing
