#include "engine/paged_kv_cache.h"

#include <utility>

namespace dtrans::engine {

PagedKvCache::PagedKvCache(PagedKv& device, std::size_t slots, std::size_t most_cached)
    : device_(device),
      most_cached_(most_cached),
      root_(static_cast<Page>(device.kv_pages())),
      nodes_(device.kv_pages() + 1),
      paths_(slots) {
  for (Page page = 0; page < root_; ++page) free_.insert(free_.end(), page);
  for (std::size_t slot = 0; slot < slots; ++slot) free_slots_.insert(slot);
}

// Siblings can be equal, if two sequences computed them at once, so every full match is followed.
PagedKvCache::Match PagedKvCache::longest_match(Page parent, std::span<const Token> prefix) const {
  Match best{parent, 0};
  for (const Page child : nodes_[parent].children) {
    Match match{child, common_prefix(nodes_[child].tokens, prefix)};
    if (match.length == kPagePositions) {
      match = longest_match(child, prefix.subspan(kPagePositions));
      match.length += kPagePositions;
    }
    if (match.length > best.length) best = match;
  }
  return best;
}

std::vector<Page> PagedKvCache::path_to(Page page) const {
  std::vector<Page> path;
  for (; page != root_; page = nodes_[page].parent) path.push_back(page);
  std::ranges::reverse(path);
  return path;
}

std::size_t PagedKvCache::cached(std::span<const Token> prefix) const {
  return longest_match(root_, prefix).length;
}

std::optional<KvCache::Lease> PagedKvCache::acquire(std::span<const Token> prefix,
                                                    std::size_t positions) {
  const auto [last, length] = longest_match(root_, prefix);
  std::vector<Page> shared = path_to(last);
  shared.resize(length / kPagePositions);
  const auto already_held = static_cast<std::size_t>(
      std::ranges::count_if(shared, [&](Page page) { return nodes_[page].holders > 0; }));
  if (free_slots_.empty() || numerics::blocks_in(positions) > already_held + available())
    return std::nullopt;

  const std::size_t slot = free_slots_.extract(free_slots_.begin()).value();
  for (const Page page : shared) hold(slot, page);
  if (length % kPagePositions != 0) {
    // To make room, this may evict `last` itself, whose keys and values are then in place already.
    const Page copy = append_new_page(slot);
    if (copy != last) device_.copy_page(last, copy);
    commit(slot, prefix.first(length));
  }
  return Lease{slot, length};
}

std::size_t PagedKvCache::reserve(std::size_t slot, std::size_t end) {
  const std::vector<Page>& path = paths_[slot];
  while (path.size() * kPagePositions < end && available() > 0) append_new_page(slot);
  return std::min(end, path.size() * kPagePositions);
}

void PagedKvCache::commit(std::size_t slot, std::span<const Token> tokens) {
  for (std::size_t block = numerics::blocks_in(tokens.size()); block-- > 0;) {
    std::vector<Token>& known = nodes_[paths_[slot][block]].tokens;
    if (known.size() == kPagePositions) return;
    const std::span rest = tokens.subspan(block * kPagePositions);
    const std::span own = rest.first(std::min(rest.size(), kPagePositions));
    known.assign(own.begin(), own.end());
  }
}

void PagedKvCache::release(std::size_t slot) {
  for (std::vector<Page>& path = paths_[slot]; !path.empty(); path.pop_back()) {
    Node& node = nodes_[path.back()];
    if (--node.holders > 0) continue;
    if (node.tokens.empty()) {
      free(path.back());
    } else {
      node.place_in_cached = cached_.insert(cached_.end(), path.back());
    }
  }
  free_slots_.insert(slot);
  while (cached_.size() > most_cached_) evict_oldest();
}

KvUsage PagedKvCache::usage() const { return {root_ - available(), cached_.size()}; }

void PagedKvCache::hold(std::size_t slot, Page page) {
  Node& node = nodes_[page];
  if (node.holders++ == 0 && !node.tokens.empty()) cached_.erase(node.place_in_cached);
  device_.map_page(slot, paths_[slot].size(), page);
  paths_[slot].push_back(page);
}

Page PagedKvCache::append_new_page(std::size_t slot) {
  if (free_.empty()) evict_oldest();
  const Page page = free_.extract(free_.begin()).value();
  const Page parent = paths_[slot].empty() ? root_ : paths_[slot].back();
  nodes_[page].parent = parent;
  nodes_[parent].children.push_back(page);
  hold(slot, page);
  return page;
}

void PagedKvCache::evict_oldest() {
  free(cached_.front());
  cached_.pop_front();
}

void PagedKvCache::free(Page page) {
  Node& node = nodes_[page];
  std::erase(nodes_[node.parent].children, page);
  node.tokens.clear();
  free_.insert(page);
}

}  // namespace dtrans::engine
