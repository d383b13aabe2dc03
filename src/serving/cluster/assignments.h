// The requests that are assigned to one replica. A finished request stays here until the integrity
// checks of every card have verified its last pass.
#pragma once

#include <deque>
#include <map>

#include "engine/job_queue.h"
#include "engine/slot_kv_cache.h"
#include "serving/cluster/messages.h"

namespace dtrans::cluster {

class Assignments {
 public:
  Assignments(engine::JobQueue& queue, bool reuses_prefixes)
      : queue_(queue), reuses_prefixes_(reuses_prefixes) {}

  [[nodiscard]] std::size_t size() const { return assigned_.size(); }
  [[nodiscard]] std::size_t running() const { return assigned_.size() - ended_.size(); }

  /// Starts a launch, and returns the running requests that it inherits. If `slots` is given, this
  /// object assigns the KV slots, from that many.
  std::vector<engine::Job> begin(std::optional<std::size_t> slots);

  /// Takes requests from the queue until `most` are running.
  std::vector<engine::Job> take(std::size_t most);
  /// The running jobs whose clients have left.
  [[nodiscard]] std::vector<std::uint64_t> cancelled() const;
  void apply_report(PassReport report);

  /// After a failure that the KV caches survive: the next launch inherits the requests.
  void carry_over();
  /// After any other failure. Tokens that were not verified will be sampled again.
  void requeue();

 private:
  struct Assigned {
    engine::Job job;
    std::size_t verified = 0;  // How many of its new tokens are verified.
    std::size_t reused = 0;    // Positions that its slot held at first.
  };
  struct UnverifiedToken {
    std::uint64_t pass;
    engine::Drawn drawn;
  };

  void settle(std::uint64_t checked);

  engine::JobQueue& queue_;
  bool reuses_prefixes_;
  std::map<std::uint64_t, Assigned> assigned_;
  std::size_t slot_count_ = 0;
  std::optional<engine::SlotKvCache> slots_;
  std::deque<UnverifiedToken> unverified_;
  std::deque<std::pair<std::uint64_t, std::uint64_t>> ended_;  // (last pass, request index)
};

}  // namespace dtrans::cluster
