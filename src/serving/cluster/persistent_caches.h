// The KV caches of a replica's `cpu` ranks, in memory that belongs to the supervisor. Relaunched
// ranks resume from them, since on a CPU a prefill takes about as long as the lost work did.
#pragma once

#include <deque>
#include <memory>

#include "serving/cluster/hosts.h"
#include "serving/cluster/messages.h"

namespace dtrans::cluster {

class PersistentCaches {
 public:
  /// Sets each rank's `cache`, if all the ranks can use one. They get the same files until `drop`.
  void assign(std::span<RankConfig> configs);
  void drop() { files_.clear(); }

  /// Whether the next launch, on `cards`, can resume from them after this failure.
  [[nodiscard]] bool survive(Failure failure, std::span<const Card> cards) const;

 private:
  std::deque<File> files_;
};

/// Opens a rank's cache, or returns null if it has none. Waits for its previous user to exit.
std::unique_ptr<File> open_persistent_cache(const RankConfig& config);

}  // namespace dtrans::cluster
