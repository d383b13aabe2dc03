// Paged KV memory, as a device sees it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/numerics/block.h"

namespace dtrans::engine {

/// A page holds every layer's keys and values for one block of attention.
inline constexpr std::size_t kPagePositions = numerics::kBlock;
using Page = std::uint32_t;

/// Which page holds each block of each slot.
class PageTable {
 public:
  /// With `pages` of 0, there are enough for every slot's whole context. Each block then starts
  /// with a page of its own, and the first blocks of all slots have the first pages.
  PageTable(std::size_t slots, std::size_t context, std::size_t pages = 0)
      : blocks_(numerics::blocks_in(context)),
        pages_(pages == 0 ? slots * blocks_ : pages),
        entries_(slots * blocks_) {
    for (std::size_t slot = 0; slot < slots; ++slot) {
      for (std::size_t block = 0; block < blocks_; ++block)
        map(slot, block, static_cast<Page>((block * slots + slot) % pages_));
    }
  }

  [[nodiscard]] std::size_t slots() const { return entries_.size() / blocks_; }
  [[nodiscard]] std::size_t pages() const { return pages_; }

  /// [slots, blocks]
  [[nodiscard]] std::span<const Page> entries() const { return entries_; }
  [[nodiscard]] std::span<const Page> of(std::size_t slot) const {
    return entries().subspan(slot * blocks_, blocks_);
  }
  void map(std::size_t slot, std::size_t block, Page page) {
    entries_.at(slot * blocks_ + block) = page;
  }

 private:
  std::size_t blocks_;
  std::size_t pages_;
  std::vector<Page> entries_;
};

/// A device whose slots can share pages. A card cannot: its slots are contiguous.
class PagedKv {
 public:
  virtual ~PagedKv() = default;

  /// 0 if this device turns out to have no pages, as a pipeline of cards has none.
  [[nodiscard]] virtual std::size_t kv_pages() const = 0;

  /// Both take effect before the next step.
  virtual void map_page(std::size_t slot, std::size_t block, Page page) = 0;
  virtual void copy_page(Page from, Page to) = 0;
};

}  // namespace dtrans::engine
