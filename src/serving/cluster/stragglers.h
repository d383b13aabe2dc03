// Finds slow cards. Each pass is compared with recent passes of a similar workload on any card, and
// each card with the others, so that a machine which slows them all flags none.
#pragma once

#include <deque>
#include <map>

#include "serving/cluster/messages.h"

namespace dtrans::cluster {

class Stragglers {
 public:
  struct Slow {
    std::size_t card;
    double speed;  ///< As a share of the others'.
  };

  void add(std::size_t card, const PassTiming& timing, double now);
  /// For a card that has stopped, or has other work now.
  void forget(std::size_t card) { cards_.erase(card); }

  /// The cards that have been slow for a while. Each is returned once, until it is forgotten.
  std::vector<Slow> find(double now);

 private:
  struct Sample {
    PassTiming timing;
    double time;
  };
  struct History {
    std::deque<Sample> recent;
    std::optional<double> slow_since;
    bool is_flagged = false;
  };

  struct Baseline {
    double log_seconds = 0;
    double weight = 0;
    double time = 0;
  };

  void learn(const Sample& sample);
  [[nodiscard]] std::vector<double> slowdowns_of(const History& history) const;

  std::map<std::size_t, History> cards_;
  // By workload, from the samples that are no longer recent.
  std::map<std::uint64_t, Baseline> baselines_;
  double last_check_ = 0;
};

}  // namespace dtrans::cluster
