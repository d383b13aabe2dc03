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

  MemoryMap map(const MapOptions& options) && {
    map_.geometry = geometry_;
    add_trace(program_.width() / kBlock);
    for (std::size_t index = 0; index < program_.operations.size(); ++index) add_operation(index);
    add_caches(options.slots);

    const std::size_t rows = hardware_.tile_tokens;
    map_.embeddings = take(rows, table_lines(program_.width()));
    map_.rope_angles = take(rows, geometry_.has_rope ? table_lines(geometry_.head_size) : 0);
    map_.logits = take(rows, divide_up(numerics::blocks_in(program_.outputs()), hardware_.lanes));
    map_.traces = take(rows, options.traces ? trace_lines_ : 0);
    map_.program = take(1, divide_up(kLongestProgram * isa::kInstructionBytes, kLineBytes)).address;
    return std::move(map_);
  }

 private:
  Area take(std::size_t count, std::size_t lines) {
    return {std::exchange(map_.lines, map_.lines + count * lines), lines};
  }

  [[nodiscard]] std::size_t table_lines(std::size_t outputs) const {
    return divide_up(outputs / hardware_.lanes, kTableEntries);
  }

  void add_trace(std::size_t blocks) {
    map_.trace_offsets.push_back(trace_lines_);
    trace_lines_ += divide_up(blocks, hardware_.lanes);
  }

  void add_operation(std::size_t index) {
    const std::size_t queries = geometry_.heads * geometry_.head_size;
    const std::size_t keys = geometry_.kv_heads * geometry_.head_size;
    const auto* const matmul = program_.operations[index].matmul();
    if (matmul == nullptr) {
      add_trace(queries / kBlock);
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
    if (!program_.is_head(program_.operations[index])) add_trace(blocks);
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
  std::size_t trace_lines_ = 0;
};

}  // namespace

MemoryMap map_memory(const Program& program, const Hardware& hardware, const MapOptions& options) {
  const Geometry geometry = geometry_of(program);
  require_within_limits(program, geometry, hardware);
  MemoryMap map = Mapper(program, geometry, hardware).map(options);
  if (map.lines * kLineBytes > hardware.lane_bytes()) {
    const auto mebibytes = [&](std::size_t lane_bytes) {
      return divide_up(lane_bytes * hardware.lanes, 1 << 20);
    };
    fail(ErrorKind::limit,
         "the model needs {} MiB of card memory, but hardware {} has {} MiB; {} MiB of that is the "
         "KV cache, for a context of {}",
         mebibytes(map.lines * kLineBytes), quote(hardware.name), mebibytes(hardware.lane_bytes()),
         mebibytes((map.embeddings.address - map.caches.address) * kLineBytes), program.context);
  }
  return map;
}

}  // namespace dtrans::backend
