// The requests that one replica has. One that has ended stays here until every card's checks have
// cleared its last pass.
#pragma once

#include <deque>
#include <set>

#include "serving/batch/ledger.h"
#include "serving/cluster/messages.h"

namespace dtrans::cluster {

class Assignments {
 public:
  explicit Assignments(batch::Ledger& ledger) : ledger_(ledger) {}

  [[nodiscard]] std::size_t size() const { return open_.size(); }
  [[nodiscard]] std::size_t running() const { return open_.size() - ended_.size(); }

  /// For a launch: those that it had before. With `slots`, it gives each request one of them.
  std::vector<engine::Job> begin(std::optional<std::size_t> slots);

  /// From the ledger, until `most` are running.
  std::vector<engine::Job> take(std::size_t most);
  void settle(Report report);

  /// After a failure: to the next launch, with their caches; or to the ledger, which has the tokens
  /// that were not cleared drawn again.
  void carry_over();
  void give_back();

 private:
  struct Open {
    engine::Job job;
    std::size_t cleared = 0;  // Of its new tokens.
  };
  struct Made {
    std::uint64_t pass;
    engine::Drawn drawn;
  };

  batch::Ledger& ledger_;
  std::map<std::uint64_t, Open> open_;
  std::optional<std::set<std::size_t>> free_slots_;
  std::deque<Made> uncleared_;
  std::deque<std::pair<std::uint64_t, std::uint64_t>> ended_;  // A pass, and a request.
};

}  // namespace dtrans::cluster
