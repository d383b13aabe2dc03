// KV memory in pages of 64 positions, which sequences share.
//
// Keys and values depend only on the tokens up to their position, so pages form a prefix tree: a
// page's parent holds the 64 positions before it. A sequence holds a path from the root. Full pages
// are shared as they are; a page that matches only in part is copied, so that each page has one
// writer. Pages that nobody holds stay in the tree until they are evicted, least recently used
// first.
#pragma once

#include <list>
#include <set>
#include <vector>

#include "engine/kv_cache.h"
#include "engine/page_table.h"

namespace dtrans::engine {

class PagedKvCache final : public KvCache {
 public:
  /// At most `most_cached` pages are kept for later requests. `device` must outlive this.
  PagedKvCache(PagedKv& device, std::size_t slots, std::size_t most_cached);

  [[nodiscard]] bool shares_while_running() const override { return true; }
  [[nodiscard]] std::size_t cached(std::span<const Token> prefix) const override;
  std::optional<Lease> acquire(std::span<const Token> prefix, std::size_t positions) override;
  std::size_t reserve(std::size_t slot, std::size_t end) override;
  void commit(std::size_t slot, std::span<const Token> tokens) override;
  void release(std::size_t slot) override;
  [[nodiscard]] KvUsage usage() const override;

 private:
  struct Node {
    Page parent = 0;
    std::vector<Page> children;
    std::vector<Token> tokens;  // Those of its positions that have been computed.
    std::size_t holders = 0;
    std::list<Page>::iterator place_in_cached;  // Valid while it has no holder.
  };

  struct Match {
    Page last;  // The page in which the match ends.
    std::size_t length;
  };

  [[nodiscard]] Match longest_match(Page parent, std::span<const Token> prefix) const;
  [[nodiscard]] std::vector<Page> path_to(Page page) const;
  [[nodiscard]] std::size_t available() const { return free_.size() + cached_.size(); }
  void hold(std::size_t slot, Page page);
  Page append_new_page(std::size_t slot);
  void evict_oldest();
  void free(Page page);

  PagedKv& device_;
  std::size_t most_cached_;
  Page root_;                // Stands before every first page, and has no memory.
  std::vector<Node> nodes_;  // By page.
  std::set<Page> free_;      // The lowest is taken first, so that resident memory stays compact.
  // Held by nobody, least recently used first. A page comes before its parent, so the first has no
  // children.
  std::list<Page> cached_;
  std::vector<std::vector<Page>> paths_;  // By slot.
  std::set<std::size_t> free_slots_;
};

}  // namespace dtrans::engine
