#include "cluster/stragglers.h"

#include <algorithm>

namespace dtrans::cluster {
namespace {

constexpr double kRecentSeconds = 4;
constexpr std::size_t kFewestSamples = 8;
constexpr double kBetweenJudgements = 0.25;
constexpr double kLastingSeconds = 1.5;
// Between a healthy card's 1 and a half-speed card's 2, a little towards doubt.
constexpr double kTooSlow = 1.5;

}  // namespace

void Stragglers::add(std::size_t card, const Pace& pace, double now) {
  std::deque<Sample>& recent = cards_[card].recent;
  recent.push_back({pace, now});
  for (; recent.size() > 2 * kFewestSamples && now - recent.front().time > kRecentSeconds;
       recent.pop_front()) {
    const auto [work, seconds] = recent.front().pace;
    double& best = best_.try_emplace(work, seconds).first->second;
    best = std::min(best, seconds);
  }
}

// In order; empty if too few can be judged.
std::vector<double> Stragglers::slownesses_of(const History& history) const {
  std::vector<double> slownesses;
  for (const auto& [pace, time] : history.recent) {
    if (const auto best = best_.find(pace.work); best != best_.end())
      slownesses.push_back(std::max(pace.seconds / best->second, 1.0));
  }
  if (slownesses.size() < kFewestSamples) return {};
  std::ranges::sort(slownesses);
  return slownesses;
}

// Noise slows some passes, and a fault slows all: so a card's better passes are held against the
// best card's usual ones.
std::vector<Stragglers::Slow> Stragglers::find(double now) {
  if (now - judged_ < kBetweenJudgements) return {};
  judged_ = now;
  std::map<std::size_t, double> quartiles;
  std::optional<double> usual;
  for (const auto& [card, history] : cards_) {
    const std::vector<double> slownesses = slownesses_of(history);
    if (slownesses.empty()) continue;
    quartiles[card] = slownesses[slownesses.size() / 4];
    const double median = slownesses[slownesses.size() / 2];
    const bool is_idle =
        now - history.recent.back().time > history.recent.back().time - history.recent.front().time;
    if (!is_idle) usual = std::min(usual.value_or(median), median);
  }

  std::vector<Slow> found;
  for (auto& [card, history] : cards_) {
    const double slowness = usual ? quartiles[card] / *usual : 0;
    history.slow_since =
        slowness > kTooSlow ? std::optional(history.slow_since.value_or(now)) : std::nullopt;
    if (now - history.slow_since.value_or(now) < kLastingSeconds || history.is_flagged) continue;
    history.is_flagged = true;
    found.push_back({card, 1 / slowness});
  }
  return found;
}

}  // namespace dtrans::cluster
