// The paged KV cache, in the same tiles as the weights. A key tile's outputs are positions; a value
// tile's inputs are.
#pragma once

#include <cstddef>
#include <vector>

#include "base/support/pages.h"
#include "compiler/ir/program.h"
#include "engine/page_table.h"

namespace dtrans::cpu {

/// One KV head of one layer and slot. A page has a key tile for each block of the head's elements,
/// then as many value tiles. In int8, 64 exponents follow each tile.
struct KvHead {
  std::byte* start;           ///< Where its share of page 0 starts.
  const engine::Page* pages;  ///< For each block of positions.
  std::size_t head_blocks;
  std::size_t tile_bytes;
  std::size_t extent_pages;  ///< A power of two.
  std::size_t page_bytes;    ///< A whole page, with all heads and layers.
  std::size_t stride;        ///< From one head to the next.
  std::size_t window;        ///< 0 if a query sees all earlier positions.

  /// Its share of one page.
  [[nodiscard]] std::size_t bytes() const { return 2 * head_blocks * tile_bytes; }

  [[nodiscard]] std::byte* in_page(engine::Page page) const {
    const std::size_t within = page & (extent_pages - 1);
    return start + (page - within) * page_bytes + within * bytes();
  }
  [[nodiscard]] std::byte* keys(std::size_t block, std::size_t head_block) const {
    return in_page(pages[block]) + head_block * tile_bytes;
  }
  [[nodiscard]] std::byte* values(std::size_t block, std::size_t head_block) const {
    return keys(block, head_blocks + head_block);
  }
};

/// A head with the sizes of its tiles set, but no place in memory yet.
KvHead tiles_for(const compiler::Program& program, const compiler::KvCache& cache);

/// For the caches that do not slide. Pages lie in extents: [extents, layers and heads, pages of the
/// extent, tiles]. A head then reads neighbouring pages as one stream, and memory is taken only as
/// pages come into use.
class KvCache {
 public:
  /// The cache is mapped from `file`, if there is one.
  KvCache(const compiler::Program& program, engine::PageTable table, const File* file);

  [[nodiscard]] engine::PageTable& table() { return table_; }
  [[nodiscard]] const engine::PageTable& table() const { return table_; }

  /// `cache` is an index in the program's `kv_caches`.
  [[nodiscard]] KvHead head(std::size_t slot, std::size_t cache, std::size_t head) const;

  void copy_page(engine::Page from, engine::Page to) const;

 private:
  const compiler::Program& program_;
  engine::PageTable table_;
  Pages memory_;
  std::vector<KvHead> first_heads_;  // The first head of each cache.
};

}  // namespace dtrans::cpu
