#include "devices/cpu/kv_cache.h"

#include <algorithm>
#include <bit>

#include "base/support/counting.h"

namespace dtrans::cpu {

KvCache::KvCache(const compiler::Program& program, engine::PageTable table, const File* file)
    : program_(program), table_(std::move(table)) {
  constexpr std::size_t kMostExtentPages = 16;
  const std::size_t extent_pages = std::min(std::bit_ceil(table_.pages()), kMostExtentPages);
  const std::size_t page_bytes = program.kv_bytes_per_position() * engine::kPagePositions;
  const std::size_t bytes = round_up(table_.pages(), extent_pages) * page_bytes;
  memory_ = file != nullptr ? Pages::share(*file, bytes)
                            : Pages(bytes, "the KV cache (a shorter context needs less)");

  auto* start = memory_.at<std::byte>();
  for (const compiler::KvCache& cache : program.kv_caches) {
    const std::size_t head_blocks = numerics::blocks_in(cache.head_size);
    const std::size_t tile_bytes =
        program.kv_head_bytes(cache) * engine::kPagePositions / (2 * head_blocks);
    first_heads_.push_back({start, nullptr, head_blocks, tile_bytes, extent_pages, page_bytes});
    start += cache.kv_heads * first_heads_.back().stride();
  }
}

KvHead KvCache::head(std::size_t slot, std::size_t cache, std::size_t head) const {
  KvHead found = first_heads_[cache];
  found.start += head * found.stride();
  found.pages = table_.of(slot).data();
  return found;
}

void KvCache::copy_page(engine::Page from, engine::Page to) const {
  for (std::size_t cache = 0; cache < first_heads_.size(); ++cache) {
    for (std::size_t index = 0; index < program_.kv_caches[cache].kv_heads; ++index) {
      const KvHead it = head(0, cache, index);
      std::copy_n(it.in_page(from), it.bytes(), it.in_page(to));
    }
  }
}

}  // namespace dtrans::cpu
