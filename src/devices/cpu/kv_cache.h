// The KV cache, in the same tiles as the weights. A key tile's outputs are positions; a value
// tile's inputs are.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>

#include "base/numerics/block.h"
#include "base/support/counting.h"
#include "base/support/pages.h"
#include "compiler/ir/program.h"

namespace dtrans::cpu {

/// One KV head of one layer and slot. For each block of 64 positions, it has a key tile for each
/// 64 elements of the head, then as many value tiles. In int8, 64 exponents follow each tile.
/// Its blocks lie end to end in runs, which a processor reads as one stream.
struct KvHead {
  std::byte* start;
  std::size_t parts;
  std::size_t tile_bytes;
  std::size_t run_blocks;   ///< A power of two.
  std::size_t block_bytes;  ///< Of all heads and layers.

  [[nodiscard]] std::size_t run_bytes() const { return run_blocks * 2 * parts * tile_bytes; }
  [[nodiscard]] std::byte* keys(std::size_t block, std::size_t part) const {
    const std::size_t within = block & (run_blocks - 1);
    return start + (block - within) * block_bytes + (within * 2 * parts + part) * tile_bytes;
  }
  [[nodiscard]] std::byte* values(std::size_t block, std::size_t part) const {
    return keys(block, parts + part);
  }
};

/// Runs are outermost, so a sequence takes memory only as it grows.
class KvCache {
 public:
  /// In `file`, if there is one.
  KvCache(const compiler::Program& program, std::size_t slots, const File* file)
      : slots_(slots),
        parts_(program.head_size / numerics::kBlock),
        heads_(program.kv_heads),
        run_blocks_(std::min(std::bit_ceil(numerics::blocks_in(program.context)), kLongestRun)),
        block_bytes_(program.kv_bytes_per_position() * numerics::kBlock),
        head_bytes_(block_bytes_ / (program.layers * heads_)),
        slot_bytes_(block_bytes_ * round_up(numerics::blocks_in(program.context), run_blocks_)),
        pages_(file != nullptr
                   ? Pages::share(*file, slots * slot_bytes_)
                   : Pages(slots * slot_bytes_, "the KV cache (a shorter context needs less)")) {}

  [[nodiscard]] std::size_t slots() const { return slots_; }

  [[nodiscard]] KvHead head(std::size_t slot, std::size_t layer, std::size_t head) const {
    const std::size_t offset = (layer * heads_ + head) * head_bytes_ * run_blocks_;
    return {pages_.at<std::byte>(slot * slot_bytes_ + offset), parts_, head_bytes_ / (2 * parts_),
            run_blocks_, block_bytes_};
  }

 private:
  static constexpr std::size_t kLongestRun = 16;

  std::size_t slots_;
  std::size_t parts_;
  std::size_t heads_;
  std::size_t run_blocks_;
  std::size_t block_bytes_;
  std::size_t head_bytes_;
  std::size_t slot_bytes_;
  Pages pages_;
};

}  // namespace dtrans::cpu
