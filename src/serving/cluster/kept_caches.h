// The KV caches of a replica's `cpu` ranks, in memory that belongs to the supervisor. Ranks that
// are relaunched go on from them, where a refill would take as long as the work that made them.
#pragma once

#include <deque>
#include <memory>

#include "serving/cluster/hosts.h"
#include "serving/cluster/messages.h"

namespace dtrans::cluster {

class KeptCaches {
 public:
  /// Names a cache in each plan, if these ranks can have them: the same ones, until `drop`.
  void lend(std::span<Plan> plans);
  void drop() { files_.clear(); }

  /// Whether the next launch, on `cards`, can go on from them after this failure.
  [[nodiscard]] bool outlast(Failure failure, std::span<const Card> cards) const;

 private:
  std::deque<File> files_;
};

/// For a rank; null if it has none. It waits until any rank that had it before has gone.
std::unique_ptr<File> borrow_cache(const Plan& plan);

}  // namespace dtrans::cluster
