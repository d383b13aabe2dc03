#include "fpga/backend/kv_layout.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "base/support/counting.h"
#include "fpga/backend/depths.h"

namespace dtrans::backend {
namespace {

using numerics::kBlock;

// Large teams share out a long context, but idle on a short one and keep the merge waiting.
// This takes the size with the fewest cycles, summed over contexts of up to 16 blocks.
std::size_t choose_team(const compiler::KvCache& cache, std::size_t most_blocks,
                        const Hardware& hardware) {
  constexpr std::size_t kTypicalBlocks = 16;
  constexpr std::size_t kMergeLoop = depths::kMergeLoop;
  // For each block of results, since a wide head is scored again for each pair of them.
  const std::size_t pass =
      kBlock * kBlock / hardware.beat_bytes * exponent_lines(cache.head_size / kBlock);
  std::size_t best = 0;
  std::size_t fewest = std::numeric_limits<std::size_t>::max();
  for (std::size_t members = 1; members <= hardware.lanes; members *= 2) {
    const std::size_t merge = std::max(kMergeLoop * members, kBlock);
    std::size_t cycles = 0;
    for (std::size_t blocks = 1; blocks <= std::min(kTypicalBlocks, most_blocks); ++blocks) {
      cycles += divide_up(cache.kv_heads, hardware.lanes / members) * divide_up(blocks, members) *
                std::max(pass, merge);
    }
    if (cycles >= fewest) continue;
    fewest = cycles;
    best = std::countr_zero(members);
  }
  return best;
}

}  // namespace

KvLayout lay_out_kv(const compiler::Program& program, const compiler::KvCache& cache,
                    const Hardware& hardware) {
  const std::size_t all_blocks = numerics::blocks_in(program.context);
  const std::size_t blocks =
      program.slides(cache) ? program.ring_blocks(cache, hardware.tile_tokens) : all_blocks;
  KvLayout it{.team = choose_team(cache, blocks, hardware)};
  const std::size_t members = std::size_t{1} << it.team;
  std::size_t tiles = divide_up(all_blocks, members);
  if (const std::size_t ring = std::bit_ceil(divide_up(blocks, members)); ring < tiles)
    tiles = it.ring = ring;
  it.stride = tiles * tile_lines(cache.head_size / kBlock);
  it.lines = divide_up(cache.kv_heads, hardware.lanes / members) * it.stride;
  return it;
}

}  // namespace dtrans::backend
