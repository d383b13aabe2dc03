// The steps that the newer families brought, against double precision and libm.
#include "base/numerics/recurrent.h"

#include <gtest/gtest.h>

#include <cmath>

#include "base/numerics/attend.h"
#include "helpers/random_model.h"

namespace dtrans::numerics {
namespace {

TEST(Decay, IsRightInHowFarItIsFromOne) {
  for (const float rate : {0.001F, 0.3F, 16.0F, 1000.0F}) {
    for (int step = -3000; step <= 3000; ++step) {
      const float x = static_cast<float>(step) / 100;
      const double lost = -std::expm1(-rate * std::log1p(std::exp2(static_cast<double>(x))));
      ASSERT_NEAR(1.0 - decay_of(x, rate), lost, 1.2e-7 + 1e-6 * lost) << rate << " " << x;
    }
  }
  EXPECT_EQ(decay_of(INFINITY, 1), 0);
  EXPECT_EQ(decay_of(-INFINITY, 1), 1);
}

TEST(Tables, GiveErfGeluAndTanh) {
  for (int step = -1000; step <= 1000; ++step) {
    const float x = static_cast<float>(step) / 100;
    ASSERT_NEAR(activate(kErfGelu, x), x * std::erfc(-x / std::sqrt(2.0)) / 2, 3e-4) << x;
    ASSERT_NEAR(soft_capped(sigmoid(kTanh, x), 1), std::tanh(x), 7e-4) << x;
  }
}

TEST(Limited, LeavesOnlyOrdinaryNumbers) {
  EXPECT_EQ(limited(NAN), 0);
  EXPECT_EQ(limited(-INFINITY), -kLargestInput);
  EXPECT_EQ(limited(0x1.fp-51F), 0);
  EXPECT_EQ(limited(-0x1p-50F), -0x1p-50F);
}

TEST(Route, TakesTheLargestAndOfEqualOnesTheFirst) {
  const std::array scores = {0.0F, 2.0F, 1.0F, 2.0F, 1.0F, -100.0F};
  for (const auto& [renormalises, total] : {std::pair(true, 10.0), {false, 13.0}}) {
    const Routes routes = route(scores, 3, renormalises, true);
    EXPECT_TRUE(std::ranges::equal(std::span(routes).first(3), std::array{1.0F, 3.0F, 2.0F}));
    EXPECT_NEAR(routes[kMostChosen], 4 / total, 1e-4);
    EXPECT_NEAR(routes[kMostChosen + 2], 2 / total, 1e-4);
  }
}

TEST(DeltaRule, RecallsWhatItStoredUnderAKey) {
  const std::array<std::array<float, 2>, 2> keys = {{{0.6F, 0.8F}, {0.8F, -0.6F}}};
  std::array<float, 2> state{};
  delta_rule({keys[0], keys[0], 1, 1}, 5, state);
  EXPECT_NEAR(delta_rule({keys[0], keys[1], 0.5F, 1}, 7, state), 2.5, 1e-6);
  EXPECT_NEAR(delta_rule({keys[1], keys[1], 1, 0.5F}, 3, state), 5, 1e-6);
}

TEST(Window, HidesWhatIsBeforeIt) {
  model::Random random(1);
  const auto head = [&](float scale) {
    return Head{
        quantise(std::span<const float, kBlock>(random.floats(kBlock, scale)), Rotation::none)};
  };
  std::vector<Head> keys;
  std::vector<Head> values;
  for (int position = 0; position < 200; ++position) {
    keys.push_back(head(4));
    values.push_back(head(1));
  }
  const Head query = head(4);
  const auto first = window_start<std::size_t>(199, 130);
  const std::vector<float> before = attend(query, keys, values, first);
  values[69] = head(1000);
  EXPECT_EQ(attend(query, keys, values, first), before);
  values[70] = head(1000);
  EXPECT_NE(attend(query, keys, values, first), before);
}

}  // namespace
}  // namespace dtrans::numerics
