// The requests that are assigned to one replica. A finished request stays here until the integrity
// checks of every card have verified its last pass.
#pragma once

#include <deque>
#include <set>

#include "serving/batch/request_queue.h"
#include "serving/cluster/messages.h"

namespace dtrans::cluster {

class Assignments {
 public:
  explicit Assignments(batch::RequestQueue& queue) : queue_(queue) {}

  [[nodiscard]] std::size_t size() const { return assigned_.size(); }
  [[nodiscard]] std::size_t running() const { return assigned_.size() - ended_.size(); }

  /// Starts a launch, and returns the running requests that it inherits. If `slots` is given, this
  /// object assigns the KV slots, from that many.
  std::vector<engine::Job> begin(std::optional<std::size_t> slots);

  /// Takes requests from the queue until `most` are running.
  std::vector<engine::Job> take(std::size_t most);
  void apply_report(PassReport report);

  /// After a failure that the KV caches survive: the next launch inherits the requests.
  void carry_over();
  /// After any other failure. Tokens that were not verified will be sampled again.
  void requeue();

 private:
  struct Assigned {
    engine::Job job;
    std::size_t verified = 0;  // How many of its new tokens are verified.
  };
  struct UnverifiedToken {
    std::uint64_t pass;
    engine::Drawn drawn;
  };

  batch::RequestQueue& queue_;
  std::map<std::uint64_t, Assigned> assigned_;
  std::optional<std::set<std::size_t>> free_slots_;
  std::deque<UnverifiedToken> unverified_;
  std::deque<std::pair<std::uint64_t, std::uint64_t>> ended_;  // (last pass, request index)
};

}  // namespace dtrans::cluster
