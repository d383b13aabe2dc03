// Injects a campaign's faults one at a time, so that each incident has one cause.
#pragma once

#include "serving/cluster/faults.h"
#include "serving/cluster/pool.h"

namespace dtrans::cluster {

class Injector {
 public:
  Injector(Campaign campaign, double deadline)
      : campaign_(std::move(campaign)), deadline_(deadline) {}

  /// The next fault, if it is due and is for one of this replica's cards.
  std::optional<Fault> take(const Pool& pool, std::size_t replica, double now);

  /// Records that a rank has injected the fault that was taken, and returns that fault.
  const Fault& on_injected(double now);

  /// A fault that was dispatched to this replica, but not yet injected, is dispatched again.
  void after_incident(std::size_t replica, double now);

  /// An injected flip, unlike a real one in the host's memory, ends with its process.
  [[nodiscard]] bool has_flipped(std::size_t replica) const {
    return target_ == replica && injected_at_ &&
           campaign_.faults[next_ - 1].kind == FaultKind::flip;
  }

  [[nodiscard]] std::size_t left() const { return campaign_.faults.size() - next_; }

 private:
  Campaign campaign_;
  double deadline_;
  std::size_t next_ = 0;
  std::optional<std::size_t> target_;  // A replica.
  std::optional<double> injected_at_;
  double recovered_at_ = 0;
};

}  // namespace dtrans::cluster
