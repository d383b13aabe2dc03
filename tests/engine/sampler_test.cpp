#include <cmath>

#include "engine/sampler.h"
#include "helpers/checks.h"
#include "helpers/random_model.h"

namespace dtrans::test {
namespace {

constexpr std::size_t kDraws = 20000;

// Tokens 0 to 3 have the probabilities .2, .4, .1 and .3.
void expect_shares(const Sampling& sampling, const std::vector<double>& expected) {
  const std::vector<float> logits = {std::log(.2F), std::log(.4F), std::log(.1F), std::log(.3F)};
  std::vector<double> shares(logits.size());
  for (std::size_t position = 0; position < kDraws; ++position) {
    shares.at(static_cast<std::size_t>(sample(logits, sampling, position))) += 1.0 / kDraws;
  }
  for (std::size_t token = 0; token < shares.size(); ++token) {
    EXPECT_NEAR(shares[token], expected[token], expected[token] == 0 ? 0 : 0.012) << token;
  }
}

TEST(Sampler, FollowsTheProbabilities) { expect_shares({.temperature = 1}, {.2, .4, .1, .3}); }

TEST(Sampler, HalfTheTemperatureSquaresThem) {
  expect_shares({.temperature = 0.5, .seed = 7}, {4 / 30., 16 / 30., 1 / 30., 9 / 30.});
}

TEST(Sampler, TopPOfAHalfKeepsTwo) {
  expect_shares({.temperature = 1, .top_p = 0.5}, {0, 4 / 7., 0, 3 / 7.});
}

TEST(Sampler, TopPOfZeroKeepsOne) { expect_shares({.temperature = 1, .top_p = 0}, {0, 1, 0, 0}); }

TEST(Sampler, TopKComesBeforeTopP) {
  expect_shares({.temperature = 1, .top_k = 3}, {2 / 9., 4 / 9., 0, 3 / 9.});
  expect_shares({.temperature = 1, .top_k = 2, .top_p = 0.5}, {0, 1, 0, 0});
  expect_shares({.temperature = 1, .top_k = 1000}, {.2, .4, .1, .3});
}

TEST(Sampler, ExtremeTemperaturesAreGreedyAndUniform) {
  expect_shares({.temperature = 1e-300}, {0, 1, 0, 0});
  expect_shares({.temperature = 1e300}, {.25, .25, .25, .25});
}

TEST(Sampler, TopKRanksALongVocabulary) {
  std::vector<float> logits(5000);
  for (std::size_t i = 0; i < logits.size(); ++i)
    logits[i] = static_cast<float>(i * 7 % 5000) * 1e-4F;
  float least = 1;
  for (std::size_t position = 0; position < 2000; ++position) {
    least = std::min(least, logits.at(sample(logits, {.temperature = 1, .top_k = 600}, position)));
  }
  EXPECT_NEAR(least, 0.4402, 0.00025);
}

TEST(Sampler, GreedyTakesTheFirstOfEqualsAndSkipsMaskedTokens) {
  const std::vector<float> logits = {-INFINITY, -3, -3};
  EXPECT_EQ(sample(logits, {}, 0), 1);
  for (std::size_t position = 0; position < 100; ++position)
    EXPECT_NE(sample(logits, {.temperature = 9}, position), 0);
}

TEST(Sampler, DrawsFromTheLargestFewWhatItDrawsFromAll) {
  Random random(1);
  for (std::size_t round = 0; round < 2000; ++round) {
    std::vector<float> logits = random.floats(random.from(65, 3000), 6);
    for (float& logit : logits) logit = round % 2 == 0 ? logit : std::round(logit);
    const Sampling sampling{static_cast<double>(random.from(0, 8)) / 4, random.from(1, 64),
                            static_cast<double>(random.from(0, 10)) / 10, round};
    engine::TopLogits top;
    ASSERT_TRUE(engine::select_top(logits, engine::candidates_for(sampling, logits.size()), top));
    ASSERT_EQ(engine::sample({top.values, top.tokens}, logits.size(), sampling, round),
              sample(logits, sampling, round));
  }
}

// Top-k ranks by a heap, and top-p alone by a sort of the tokens above a guessed cut.
TEST(Sampler, TopPAloneDrawsWhatItDrawsBehindATopKOfAllButOneMaskedToken) {
  Random random(2);
  for (std::size_t round = 0; round < 1000; ++round) {
    std::vector<float> logits = random.floats(random.from(2, 1500), 6);
    for (float& logit : logits) logit = round % 2 == 0 ? logit : std::round(logit);
    logits.push_back(-INFINITY);
    const Sampling alone{static_cast<double>(random.from(1, 8)) / 4, 0,
                         static_cast<double>(random.from(0, 999)) / 1000.1, round};
    Sampling behind = alone;
    behind.top_k = logits.size() - 1;
    ASSERT_EQ(sample(logits, alone, round), sample(logits, behind, round));
  }
}

TEST(Sampler, RefusesNonsense) {
  const std::vector<float> logits = {0, NAN};
  EXPECT_TRUE(throws(ErrorKind::bad_input, "not finite", [&] { sample(logits, {}, 0); }));
  EXPECT_TRUE(throws(ErrorKind::invalid_argument, "temperature",
                     [&] { sample(logits, {.temperature = -1}, 0); }));
  EXPECT_TRUE(
      throws(ErrorKind::invalid_argument, "top-p", [&] { sample(logits, {.top_p = 1.5}, 0); }));
}

}  // namespace
}  // namespace dtrans::test
