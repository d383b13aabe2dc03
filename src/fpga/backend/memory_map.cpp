#include "fpga/backend/memory_map.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "base/numerics/block.h"
#include "base/support/fail.h"
#include "base/support/utf8.h"
#include "fpga/backend/depths.h"
#include "fpga/backend/isa.h"

namespace dtrans::backend {
namespace {

using compiler::Epilogue;
using compiler::Matmul;
using compiler::Program;
using numerics::kBlock;
using Projection = Stream::Projection;

void require_within_limits(const Program& program, const Geometry& geometry,
                           const Hardware& hardware) {
  if (!is_integer(program.dtype)) {
    fail(ErrorKind::invalid_argument, "the accelerator runs int8 and int4, not {}",
         name_of(program.dtype));
  }
  const auto require = [&](std::size_t size, std::size_t most, const char* what, const char* key) {
    if (size <= most) return;
    fail(ErrorKind::limit, "the model's {} is {}, but hardware {} takes {} ({})", what, size,
         quote(hardware.name), most, key);
  };
  require(program.width(), hardware.max_width, "width", "limits.width");
  require(geometry.hidden, hardware.max_hidden, "feed-forward width", "limits.feed_forward");
  require(geometry.head_size, hardware.max_head, "head size", "limits.head_size");

  // Attention reads its queries from one end of the activation buffer, and writes the other.
  const std::size_t buffer = hardware.max_width + hardware.max_hidden;
  require(geometry.heads * geometry.head_size, buffer / 2, "width of all heads, each padded to 64,",
          "half of limits.width and limits.feed_forward together");
  require(geometry.heads * geometry.head_size + program.width(), buffer,
          "width with that of all heads", "limits.width and limits.feed_forward together");
}

// Large teams share out a long context, but idle on a short one and keep the merge waiting.
// This takes the size with the fewest cycles, summed over contexts of up to 16 blocks.
std::size_t choose_team(const Program& program, const Geometry& geometry,
                        const Hardware& hardware) {
  constexpr std::size_t kTypicalBlocks = 16;
  constexpr std::size_t kMergeLoop = depths::kMergeLoop;
  const std::size_t pass = kBlock * kBlock / hardware.beat_bytes;
  std::size_t best = 0;
  std::size_t fewest = std::numeric_limits<std::size_t>::max();
  for (std::size_t members = 1; members <= hardware.lanes; members *= 2) {
    const std::size_t merge = std::max(kMergeLoop * members, kBlock);
    std::size_t cycles = 0;
    for (std::size_t blocks = 1;
         blocks <= std::min(kTypicalBlocks, numerics::blocks_in(program.context)); ++blocks) {
      cycles += divide_up(geometry.kv_heads, hardware.lanes / members) *
                divide_up(blocks, members) * std::max(pass, merge);
    }
    if (cycles >= fewest) continue;
    fewest = cycles;
    best = std::countr_zero(members);
  }
  return best;
}

class Mapper {
 public:
  Mapper(const Program& program, const Geometry& geometry, const Hardware& hardware)
      : program_(program), geometry_(geometry), hardware_(hardware) {}

  MemoryMap map(const MapOptions& options, bool takes_token_ids) && {
    map_.geometry = geometry_;
    trace_blocks_.push_back(program_.width() / kBlock);
    for (std::size_t index = 0; index < program_.operations.size(); ++index) add_operation(index);
    add_tables(takes_token_ids);
    add_caches(options.slots);
    add_outputs();
    if (options.traces) add_traces();

    const std::size_t rows = hardware_.tile_tokens;
    map_.kept_programs = take(kKeptPrograms, program_lines(1, 1));
    take(rows, map_.input_lines);
    map_.program = take(1, program_lines(rows, options.traces ? 2 : 1)).address;
    return std::move(map_);
  }

 private:
  Area take(std::size_t count, std::size_t lines) {
    return {std::exchange(map_.lines, map_.lines + count * lines), lines};
  }

  [[nodiscard]] std::size_t table_lines(std::size_t outputs) const {
    return divide_up(outputs / hardware_.lanes, kTableEntries);
  }

  // The most that a pass can need: each row has three loads and a head, each half of the tile
  // every stream, and each row its own `attend`s.
  [[nodiscard]] std::size_t program_lines(std::size_t rows, std::size_t copies) const {
    const std::size_t group = geometry_.heads / std::max<std::size_t>(geometry_.kv_heads, 1);
    const std::size_t attends = program_.operations.size() - matmuls_;
    const std::size_t instructions = 4 * rows +
                                     std::min<std::size_t>(rows, 2) * map_.streams.size() +
                                     attends * rows * divide_up(group, hardware_.attend_members());
    return divide_up(std::min(copies * instructions, kLongestProgram) * isa::kInstructionBytes,
                     kLineBytes);
  }

  void add_tables(bool takes_token_ids) {
    const auto tables = [&](Tables::Kind kind, std::size_t count, std::size_t entries) {
      return Tables{take(count, table_lines(entries)), kind, count};
    };
    const std::size_t width = program_.width();
    const std::size_t angles = geometry_.has_rope ? geometry_.head_size : 0;
    const bool has_positions = takes_token_ids && program_.embedding.positions.bytes > 0;
    map_.takes_token_ids = takes_token_ids;
    map_.positions = tables(Tables::Kind::positions, has_positions ? program_.context : 1, width);
    if (!takes_token_ids) {
      map_.input_lines = dense_lines(width + angles);
      return;
    }
    map_.tokens = tables(Tables::Kind::tokens, divide_up(program_.vocabulary, depths::kTableTokens),
                         kBlock + width);
    map_.rope_angles = tables(Tables::Kind::rope, angles > 0 ? program_.context : 0, angles);
  }

  void add_outputs() {
    const std::size_t rows = hardware_.tile_tokens;
    const std::size_t blocks = numerics::blocks_in(program_.outputs());
    if (!program_.has_head) {
      map_.outputs = take(rows, blocks);
      return;
    }
    // A vocabulary that is no larger than its candidates is sent whole.
    const std::size_t candidates = depths::Pipeline(hardware_).run_blocks + 1;
    map_.outputs = {map_.lines, blocks};
    map_.candidates = {map_.lines, blocks > candidates ? candidates : 0};
    take(1, std::max(divide_up(rows, hardware_.lanes) * blocks, rows * map_.candidates.lines));
  }

  // Each goes to the lane that has the least so far.
  void add_traces() {
    std::vector<std::size_t> used(hardware_.lanes);
    for (const std::size_t blocks : trace_blocks_) {
      const auto lane = static_cast<std::size_t>(std::ranges::min_element(used) - used.begin());
      map_.traces.push_back({{map_.lines + used[lane], blocks}, lane});
      used[lane] += hardware_.tile_tokens * blocks;
    }
    take(1, std::ranges::max(used));
  }

  void add_operation(std::size_t index) {
    const std::size_t queries = geometry_.heads * geometry_.head_size;
    const std::size_t keys = geometry_.kv_heads * geometry_.head_size;
    const auto* const matmul = program_.operations[index].matmul();
    matmuls_ += matmul != nullptr ? 1 : 0;
    if (matmul == nullptr) {
      trace_blocks_.push_back(queries / kBlock);
    } else if (feeds_attention(program_, index)) {
      // Keys and values first, so that they reach memory while the queries are made.
      add_stream(index, *matmul, Projection::keys, queries, keys);
      add_stream(index, *matmul, Projection::values, queries + keys, keys);
      add_stream(index, *matmul, Projection::queries, 0, queries);
    } else {
      add_stream(index, *matmul, Projection::whole, 0, matmul->outputs);
    }
  }

  void add_stream(std::size_t index, const Matmul& matmul, Projection projection, std::size_t first,
                  std::size_t outputs) {
    const std::size_t lines =
        table_lines(outputs) +
        divide_up(compiler::bytes_of(program_.dtype, outputs / hardware_.lanes * matmul.inputs),
                  kLineBytes);
    const std::size_t blocks = outputs / kBlock / (matmul.epilogue == Epilogue::swiglu ? 2 : 1);
    map_.streams.push_back({index, projection, first, blocks, take(1, lines).address, lines});
    if (!program_.is_head(program_.operations[index])) trace_blocks_.push_back(blocks);
  }

  void add_caches(std::size_t slots) {
    map_.slots = slots;
    map_.team = choose_team(program_, geometry_, hardware_);
    const std::size_t members = std::size_t{1} << map_.team;
    const std::size_t tile_lines = 1 + 2 * kBlock * geometry_.head_size / kLineBytes;
    map_.head_stride = divide_up(numerics::blocks_in(program_.context), members) * tile_lines;
    map_.caches = take(slots * program_.kv_caches.size(),
                       divide_up(geometry_.kv_heads, hardware_.lanes / members) * map_.head_stride);
  }

  const Program& program_;
  const Geometry& geometry_;
  const Hardware& hardware_;
  MemoryMap map_;
  std::vector<std::size_t> trace_blocks_;
  std::size_t matmuls_ = 0;
};

}  // namespace

MemoryMap map_memory(const Program& program, const Hardware& hardware, const MapOptions& options) {
  const Geometry geometry = geometry_of(program);
  require_within_limits(program, geometry, hardware);
  const std::size_t card_bytes = hardware.lane_bytes() * hardware.lanes;
  const std::size_t room =
      options.is_for_xrt ? std::min(card_bytes, hardware.memory.xrt_bytes.value_or(card_bytes))
                         : card_bytes;
  const auto bytes_of = [&](std::size_t lines) { return lines * kLineBytes * hardware.lanes; };

  MemoryMap map =
      Mapper(program, geometry, hardware).map(options, program.takes_tokens && options.has_tables);
  if (bytes_of(map.lines) > room) map = Mapper(program, geometry, hardware).map(options, false);
  if (bytes_of(map.lines) <= room) return map;

  const auto mebibytes = [](std::size_t bytes) { return divide_up(bytes, 1 << 20); };
  const std::string limit =
      bytes_of(map.lines) > card_bytes
          ? fmt::format("hardware {} has {} MiB", quote(hardware.name), mebibytes(card_bytes))
          : fmt::format(
                "XRT can allocate only {} MiB of the {} that hardware {} has "
                "(memory.xrt_mib), since it takes them from Linux's contiguous pool",
                mebibytes(room), mebibytes(card_bytes), quote(hardware.name));
  fail(ErrorKind::limit,
       "the model needs {} MiB of card memory, but {}; {} MiB of that is the KV cache, for a "
       "context of {}",
       mebibytes(bytes_of(map.lines)), limit,
       mebibytes(bytes_of(map.outputs.address - map.caches.address)), program.context);
}

}  // namespace dtrans::backend
