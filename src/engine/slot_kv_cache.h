// KV memory in which each slot is contiguous, as on a card. A request can reuse only what an
// earlier one left in the slot that it takes: to copy a prefix through the host would take longer
// than to compute it again.
#pragma once

#include <vector>

#include "engine/kv_cache.h"

namespace dtrans::engine {

class SlotKvCache final : public KvCache {
 public:
  SlotKvCache(std::size_t slots, bool keeps_prefixes);

  [[nodiscard]] bool shares_while_running() const override { return false; }
  [[nodiscard]] std::size_t cached(std::span<const Token> prefix) const override;
  std::optional<Lease> acquire(std::span<const Token> prefix, std::size_t positions) override;
  std::size_t reserve(std::size_t /*slot*/, std::size_t end) override { return end; }
  void commit(std::size_t slot, std::span<const Token> tokens) override;
  void release(std::size_t slot) override;
  [[nodiscard]] KvUsage usage() const override;

 private:
  [[nodiscard]] std::optional<Lease> choose(std::span<const Token> prefix) const;

  bool keeps_prefixes_;
  std::vector<std::vector<Token>> tokens_;  // What each slot holds.
  std::vector<std::size_t> free_;           // The least recently used first.
};

}  // namespace dtrans::engine
