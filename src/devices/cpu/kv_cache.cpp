#include "devices/cpu/kv_cache.h"

#include <algorithm>
#include <bit>

#include "base/support/counting.h"

namespace dtrans::cpu {

KvHead tiles_for(const compiler::Program& program, const compiler::KvCache& cache) {
  KvHead head{};
  head.head_blocks = numerics::blocks_in(cache.head_size);
  head.tile_bytes = program.kv_head_bytes(cache) * engine::kPagePositions / (2 * head.head_blocks);
  head.window = cache.window;
  return head;
}

KvCache::KvCache(const compiler::Program& program, engine::PageTable table, const File* file)
    : program_(program), table_(std::move(table)) {
  constexpr std::size_t kMostExtentPages = 16;
  const std::size_t extent_pages = std::min(std::bit_ceil(table_.pages()), kMostExtentPages);
  const std::size_t page_bytes = program.kv_bytes_per_position() * engine::kPagePositions;
  const std::size_t bytes =
      std::max<std::size_t>(round_up(table_.pages(), extent_pages) * page_bytes, 1);
  memory_ = file != nullptr ? Pages::share(*file, bytes)
                            : Pages(bytes, "the KV cache (a shorter context needs less)");

  auto* start = memory_.at<std::byte>();
  for (const compiler::KvCache& cache : program.kv_caches) {
    KvHead& head = first_heads_.emplace_back(tiles_for(program, cache));
    head.start = start;
    head.extent_pages = extent_pages;
    head.page_bytes = page_bytes;
    head.stride = extent_pages * head.bytes();
    if (!program.slides(cache)) start += cache.kv_heads * head.stride;
  }
}

KvHead KvCache::head(std::size_t slot, std::size_t cache, std::size_t head) const {
  KvHead found = first_heads_[cache];
  found.start += head * found.stride;
  found.pages = table_.of(slot).data();
  return found;
}

void KvCache::copy_page(engine::Page from, engine::Page to) const {
  for (std::size_t cache = 0; cache < first_heads_.size(); ++cache) {
    if (program_.slides(program_.kv_caches[cache])) continue;
    for (std::size_t index = 0; index < program_.kv_caches[cache].kv_heads; ++index) {
      const KvHead it = head(0, cache, index);
      std::copy_n(it.in_page(from), it.bytes(), it.in_page(to));
    }
  }
}

}  // namespace dtrans::cpu
