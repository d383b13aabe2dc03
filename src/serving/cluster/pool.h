// Which cards each replica has, as they fail.
#pragma once

#include <deque>

#include "serving/cluster/hosts.h"

namespace dtrans::cluster {

class Pool {
 public:
  struct Rules {
    std::size_t replicas = 1;
    std::size_t cards = 1;
    std::size_t fewest_cards = 1;  ///< The fewest that can hold the model.
    std::size_t most_failures = 3;
  };

  Pool(const std::vector<Card>& cards, const Rules& rules);

  /// Empty once a replica has too few.
  [[nodiscard]] const std::vector<Card>& cards_of(std::size_t replica) const {
    return replicas_[replica];
  }
  [[nodiscard]] std::size_t working_replicas() const;
  [[nodiscard]] std::vector<std::size_t> working_cards() const;
  [[nodiscard]] std::size_t ranks_beside(const Card& card) const;
  [[nodiscard]] bool has_spare() const { return !spares_.empty(); }

  /// Whether the other cards could still hold the model.
  [[nodiscard]] bool can_lose_one() const;

  /// These two return the action that they took, for the event log.
  std::string after_failure(std::size_t replica, std::size_t rank, double seconds_worked);
  std::string leave_out(std::size_t replica, std::size_t rank);

 private:
  Rules rules_;
  std::vector<std::vector<Card>> replicas_;
  std::deque<Card> spares_;
  std::vector<std::size_t> failures_;  // Consecutive failures, by card.
};

}  // namespace dtrans::cluster
