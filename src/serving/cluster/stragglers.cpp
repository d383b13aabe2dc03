#include "serving/cluster/stragglers.h"

#include <algorithm>
#include <cmath>

namespace dtrans::cluster {
namespace {

constexpr double kRecentSeconds = 4;
constexpr std::size_t kFewestSamples = 8;
constexpr double kBetweenJudgements = 0.25;
constexpr double kLastingSeconds = 2.5;
constexpr double kMemorySeconds = 30;
// Between a healthy card's 1 and a half-speed card's 2, a little towards doubt.
constexpr double kTooSlow = 1.5;
// Waking up with cold caches can take this long, so it is added to every time.
constexpr double kJitterSeconds = 250e-6;

}  // namespace

void Stragglers::add(std::size_t card, const Pace& pace, double now) {
  History& history = cards_[card];
  std::deque<Sample>& recent = history.recent;
  recent.push_back({{pace.work, pace.seconds + kJitterSeconds}, now});
  for (; recent.size() > 2 * kFewestSamples && now - recent.front().time > kRecentSeconds;
       recent.pop_front()) {
    if (!history.slow_since) learn(recent.front());
  }
}

void Stragglers::learn(const Sample& sample) {
  Usual& usual = usual_[sample.pace.work];
  usual.weight =
      1 + usual.weight * std::exp(std::min(usual.time - sample.time, 0.0) / kMemorySeconds);
  usual.log_seconds += (std::log(sample.pace.seconds) - usual.log_seconds) / usual.weight;
  usual.time = std::max(usual.time, sample.time);
}

// In order; empty if too few can be judged.
std::vector<double> Stragglers::slownesses_of(const History& history) const {
  std::vector<double> slownesses;
  for (const auto& [pace, time] : history.recent) {
    if (const auto usual = usual_.find(pace.work); usual != usual_.end())
      slownesses.push_back(pace.seconds / std::exp(usual->second.log_seconds));
  }
  if (slownesses.size() < kFewestSamples) return {};
  std::ranges::sort(slownesses);
  return slownesses;
}

// Noise slows some passes, and a fault slows all: so a card's better passes are held against the
// middling passes of a middling card.
std::vector<Stragglers::Slow> Stragglers::find(double now) {
  if (now - judged_ < kBetweenJudgements) return {};
  judged_ = now;
  std::map<std::size_t, double> quartiles;
  std::vector<double> medians;
  for (const auto& [card, history] : cards_) {
    const std::vector<double> slownesses = slownesses_of(history);
    if (slownesses.empty()) continue;
    quartiles[card] = slownesses[slownesses.size() / 4];
    const double median = slownesses[slownesses.size() / 2];
    const bool is_idle =
        now - history.recent.back().time > history.recent.back().time - history.recent.front().time;
    if (!is_idle) medians.push_back(median);
  }
  std::ranges::sort(medians);

  std::vector<Slow> found;
  for (auto& [card, history] : cards_) {
    const double slowness =
        medians.size() > 1 ? quartiles[card] / medians[(medians.size() - 1) / 2] : 0;
    history.slow_since =
        slowness > kTooSlow ? std::optional(history.slow_since.value_or(now)) : std::nullopt;
    if (now - history.slow_since.value_or(now) < kLastingSeconds || history.is_flagged) continue;
    history.is_flagged = true;
    found.push_back({card, 1 / slowness});
  }
  return found;
}

}  // namespace dtrans::cluster
