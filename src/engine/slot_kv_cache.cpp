#include "engine/slot_kv_cache.h"

#include <numeric>

#include "engine/page_table.h"

namespace dtrans::engine {

SlotKvCache::SlotKvCache(std::size_t slots, bool keeps_prefixes)
    : keeps_prefixes_(keeps_prefixes), tokens_(slots), free_(slots) {
  std::iota(free_.begin(), free_.end(), 0);
}

// A match shorter than a page is not worth the loss of all else that its slot holds.
std::optional<KvCache::Lease> SlotKvCache::choose(std::span<const Token> prefix) const {
  std::optional<Lease> best;
  for (const std::size_t slot : free_) {
    const std::size_t length = common_prefix(tokens_[slot], prefix);
    if (!best || (length > best->cached && length >= kPagePositions)) best = {slot, length};
  }
  return best;
}

std::size_t SlotKvCache::cached(std::span<const Token> prefix) const {
  return choose(prefix).value_or(Lease{0, 0}).cached;
}

std::optional<KvCache::Lease> SlotKvCache::acquire(std::span<const Token> prefix,
                                                   std::size_t /*a slot holds a context*/) {
  const std::optional<Lease> lease = choose(prefix);
  if (!lease) return std::nullopt;
  std::erase(free_, lease->slot);
  tokens_[lease->slot].resize(lease->cached);
  return lease;
}

void SlotKvCache::commit(std::size_t slot, std::span<const Token> tokens) {
  const std::span more = tokens.subspan(std::min(tokens_[slot].size(), tokens.size()));
  tokens_[slot].insert(tokens_[slot].end(), more.begin(), more.end());
}

// Without prefixes to keep, the slot that was just used is next: its memory is resident already.
void SlotKvCache::release(std::size_t slot) {
  if (!keeps_prefixes_) tokens_[slot].clear();
  free_.insert(keeps_prefixes_ ? free_.end() : free_.begin(), slot);
}

KvUsage SlotKvCache::usage() const {
  KvUsage usage;
  for (const auto& tokens : tokens_) usage.held_pages += numerics::blocks_in(tokens.size());
  for (const std::size_t slot : free_)
    usage.cached_pages += numerics::blocks_in(tokens_[slot].size());
  usage.held_pages -= usage.cached_pages;
  return usage;
}

}  // namespace dtrans::engine
