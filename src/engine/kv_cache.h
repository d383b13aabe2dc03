// The Engine's bookkeeping for a device's KV memory: which slot a sequence has, and what can be
// reused.
#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "dtrans/types.h"

namespace dtrans::engine {

struct KvUsage {
  std::size_t held_pages = 0;    ///< Held by sequences that are running.
  std::size_t cached_pages = 0;  ///< Kept only in case a later prompt starts alike.
};

class KvCache {
 public:
  struct Lease {
    std::size_t slot;
    std::size_t cached;  ///< The first so many positions are there already.
  };

  virtual ~KvCache() = default;

  /// Whether a sequence can use what another has computed while that one still runs.
  [[nodiscard]] virtual bool shares_while_running() const = 0;

  /// What `acquire` would find of `prefix`.
  [[nodiscard]] virtual std::size_t cached(std::span<const Token> prefix) const = 0;

  /// A slot, with as much of `prefix` as is cached. Null if there is no room for `positions`.
  virtual std::optional<Lease> acquire(std::span<const Token> prefix, std::size_t positions) = 0;

  /// Makes room for the positions below `end`, and returns the end that it reached.
  virtual std::size_t reserve(std::size_t slot, std::size_t end) = 0;

  /// The device has now computed these, from position 0 on.
  virtual void commit(std::size_t slot, std::span<const Token> tokens) = 0;

  virtual void release(std::size_t slot) = 0;

  [[nodiscard]] virtual KvUsage usage() const = 0;
};

inline std::size_t common_prefix(std::span<const Token> left, std::span<const Token> right) {
  return std::ranges::mismatch(left, right).in1 - left.begin();
}

}  // namespace dtrans::engine
