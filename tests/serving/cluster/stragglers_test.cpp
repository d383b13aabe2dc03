#include "serving/cluster/stragglers.h"

#include <gtest/gtest.h>

#include <random>

namespace dtrans::cluster {
namespace {

// Four cards for ten minutes, with passes of five sizes, of which a third meet noise.
std::map<std::size_t, double> flagged_at(
    const std::function<double(std::size_t, double)>& slowdown) {
  std::mt19937_64 random(1);
  Stragglers stragglers;
  std::map<std::size_t, double> flagged;
  for (int tick = 0; tick < 6000; ++tick) {
    const double now = tick / 10.0;
    for (std::size_t card = 0; card < 4; ++card) {
      const std::uint64_t workload = 1 + random() % 5;
      const double noise = random() % 3 == 0 ? 1 + static_cast<double>(random() % 400) / 100 : 1;
      stragglers.add(card, {workload, static_cast<double>(workload) * noise * slowdown(card, now)},
                     now);
    }
    for (const Stragglers::Slow& slow : stragglers.find(now)) flagged[slow.card] = now;
  }
  return flagged;
}

TEST(Stragglers, AHalfSpeedCardIsFlaggedWithinTenSeconds) {
  for (const double onset : {0, 100}) {
    const auto flagged =
        flagged_at([=](std::size_t card, double now) { return card == 2 && now >= onset ? 2 : 1; });
    ASSERT_EQ(flagged.size(), 1);
    EXPECT_GT(flagged.at(2), onset);
    EXPECT_LT(flagged.at(2), onset + 10);
  }
}

TEST(Stragglers, AMachineThatSlowsEveryCardFlagsNone) {
  EXPECT_TRUE(flagged_at([](std::size_t /*card*/, double now) {
                return 1 + static_cast<int>(now / 30) % 3;
              }).empty());
}

}  // namespace
}  // namespace dtrans::cluster
