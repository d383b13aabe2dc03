// The KV cache, in the same tiles as the weights. A key tile's outputs are positions; a value
// tile's inputs are.
#pragma once

#include <cstddef>

#include "compiler/program.h"
#include "numerics/block.h"
#include "support/counting.h"
#include "support/pages.h"

namespace dtrans::cpu {

/// A head's blocks lie end to end in runs of this many, which a processor reads as one stream.
inline constexpr std::size_t kRunBlocks = 16;

/// One KV head of one layer and slot. For each block of 64 positions, it has a key tile for each
/// 64 elements of the head, then as many value tiles. In int8, 64 exponents follow each tile.
struct KvHead {
  std::byte* start;
  std::size_t parts;
  std::size_t tile_bytes;
  std::size_t run_stride;

  [[nodiscard]] std::size_t run_bytes() const { return kRunBlocks * 2 * parts * tile_bytes; }
  [[nodiscard]] std::byte* keys(std::size_t block, std::size_t part) const {
    return start + block / kRunBlocks * run_stride + (block % kRunBlocks * 2 * parts + part) * tile_bytes;
  }
  [[nodiscard]] std::byte* values(std::size_t block, std::size_t part) const {
    return keys(block, parts + part);
  }
};

/// Runs are outermost, so a sequence takes memory only as it grows.
class KvCache {
 public:
  KvCache(const compiler::Program& program, std::size_t slots)
      : parts_(program.head_size / numerics::kBlock),
        heads_(program.kv_heads),
        run_stride_(program.kv_bytes_per_position() * numerics::kBlock * kRunBlocks),
        run_bytes_(run_stride_ / (program.layers * heads_)),
        slot_bytes_(run_stride_ * divide_up(program.context, numerics::kBlock * kRunBlocks)),
        pages_(slots * slot_bytes_, "the KV cache (a shorter context needs less)") {}

  [[nodiscard]] KvHead head(std::size_t slot, std::size_t layer, std::size_t head) const {
    return {pages_.at<std::byte>(slot * slot_bytes_ + (layer * heads_ + head) * run_bytes_), parts_,
            run_bytes_ / (kRunBlocks * 2 * parts_), run_stride_};
  }

 private:
  std::size_t parts_;
  std::size_t heads_;
  std::size_t run_stride_;
  std::size_t run_bytes_;
  std::size_t slot_bytes_;
  Pages pages_;
};

}  // namespace dtrans::cpu
