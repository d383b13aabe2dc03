#include "serving/cluster/stragglers.h"

#include <algorithm>
#include <cmath>

namespace dtrans::cluster {
namespace {

constexpr double kRecentSeconds = 4;
constexpr std::size_t kFewestSamples = 8;
constexpr double kCheckInterval = 0.25;
constexpr double kLastingSeconds = 2.5;
constexpr double kMemorySeconds = 30;
// Halfway between a healthy card's 1 and a half-speed card's 2.
constexpr double kTooSlow = 1.5;
// Waking up with cold caches can take this long, so it is added to every time.
constexpr double kJitterSeconds = 250e-6;

}  // namespace

void Stragglers::add(std::size_t card, const PassTiming& timing, double now) {
  History& history = cards_[card];
  std::deque<Sample>& recent = history.recent;
  recent.push_back({{timing.workload, timing.seconds + kJitterSeconds}, now});
  for (; recent.size() > 2 * kFewestSamples && now - recent.front().time > kRecentSeconds;
       recent.pop_front()) {
    if (!history.slow_since) learn(recent.front());
  }
}

void Stragglers::learn(const Sample& sample) {
  Baseline& baseline = baselines_[sample.timing.workload];
  baseline.weight =
      1 + baseline.weight * std::exp(std::min(baseline.time - sample.time, 0.0) / kMemorySeconds);
  baseline.log_seconds +=
      (std::log(sample.timing.seconds) - baseline.log_seconds) / baseline.weight;
  baseline.time = std::max(baseline.time, sample.time);
}

// Each recent pass's time as a multiple of the usual, sorted. Empty if there are too few.
std::vector<double> Stragglers::slowdowns_of(const History& history) const {
  std::vector<double> slowdowns;
  for (const auto& [timing, time] : history.recent) {
    if (const auto baseline = baselines_.find(timing.workload); baseline != baselines_.end())
      slowdowns.push_back(timing.seconds / std::exp(baseline->second.log_seconds));
  }
  if (slowdowns.size() < kFewestSamples) return {};
  std::ranges::sort(slowdowns);
  return slowdowns;
}

// Noise slows some passes, but a fault slows them all. So a card's lower quartile is compared with
// the median of all the cards' medians.
std::vector<Stragglers::Slow> Stragglers::find(double now) {
  if (now - last_check_ < kCheckInterval) return {};
  last_check_ = now;
  std::map<std::size_t, double> quartiles;
  std::vector<double> medians;
  for (const auto& [card, history] : cards_) {
    const std::vector<double> slowdowns = slowdowns_of(history);
    if (slowdowns.empty()) continue;
    quartiles[card] = slowdowns[slowdowns.size() / 4];
    const double median = slowdowns[slowdowns.size() / 2];
    const bool is_idle =
        now - history.recent.back().time > history.recent.back().time - history.recent.front().time;
    if (!is_idle) medians.push_back(median);
  }
  std::ranges::sort(medians);

  std::vector<Slow> found;
  for (auto& [card, history] : cards_) {
    const double slowdown =
        medians.size() > 1 ? quartiles[card] / medians[(medians.size() - 1) / 2] : 0;
    history.slow_since =
        slowdown > kTooSlow ? std::optional(history.slow_since.value_or(now)) : std::nullopt;
    if (now - history.slow_since.value_or(now) < kLastingSeconds || history.is_flagged) continue;
    history.is_flagged = true;
    found.push_back({card, 1 / slowdown});
  }
  return found;
}

}  // namespace dtrans::cluster
