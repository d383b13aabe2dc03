// Attention in blocks, against a softmax in double precision over the same quantised operands.
#include "base/numerics/attend.h"

#include <gtest/gtest.h>

#include <cmath>

#include "helpers/random_model.h"

namespace dtrans::numerics {
namespace {

Head random_head(test::Random& random, float scale, Rotation rotation) {
  const std::vector<float> values = random.floats(kBlock, scale);
  return {quantise(block_of(std::span(values), 0), rotation)};
}

double value_of(const Head& head, std::size_t i) {
  return std::ldexp(head[0].values[i], head[0].exponent);
}

std::vector<double> exact_attention(const Head& query, const std::vector<Head>& keys,
                                    const std::vector<Head>& values) {
  std::vector<double> result(kBlock);
  double total = 0;
  for (std::size_t position = 0; position < keys.size(); ++position) {
    double score = 0;
    for (std::size_t i = 0; i < kBlock; ++i)
      score += value_of(query, i) * value_of(keys[position], i) / 64;
    total += std::exp2(score);
    for (std::size_t i = 0; i < kBlock; ++i)
      result[i] += std::exp2(score) * value_of(values[position], i);
  }
  for (double& element : result) element /= total;
  return result;
}

TEST(Attend, IsWithinTwoPercentOfTheLargestValue) {
  test::Random random(1);
  for (const std::size_t positions : {1, 2, 63, 64, 65, 1000, 8192}) {
    for (const float sharpness : {0.01F, 0.5F, 1.0F, 2.0F, 20.0F}) {
      const Head query = random_head(random, sharpness, Rotation::hadamard);
      std::vector<Head> keys;
      std::vector<Head> values;
      for (std::size_t position = 0; position < positions; ++position) {
        keys.push_back(random_head(random, 1, Rotation::hadamard));
        values.push_back(random_head(random, position % 3 == 0 ? 1.0F : 0.1F, Rotation::none));
        values.back()[0].values[0] = 100;  // A mean, so that a biased rounding adds up.
      }
      const std::vector<float> result = attend(query, keys, values);
      const std::vector<double> expected = exact_attention(query, keys, values);
      for (std::size_t i = 0; i < kBlock; ++i) {
        ASSERT_NEAR(result[i], expected[i], 0.02) << positions << " positions, " << sharpness;
      }
    }
  }
}

TEST(Attend, OnePositionGivesItsValueBack) {
  test::Random random(2);
  const std::vector<Head> keys = {random_head(random, 9, Rotation::hadamard)};
  const std::vector<Head> values = {random_head(random, 5, Rotation::none)};
  const std::vector<float> result =
      attend(random_head(random, 9, Rotation::hadamard), keys, values);
  for (std::size_t i = 0; i < kBlock; ++i) EXPECT_NEAR(result[i], value_of(values[0], i), 1e-3);
}

TEST(Attend, TheLongestContextOfTheLargestOperandsFits32Bits) {
  Block full{.exponent = 0};
  full.values.fill(127);
  // A score of 1 - 1/256, which has the largest mantissa.
  const Head query = {{{15}, 0}};
  const std::vector<Head> keys(kLongestContext, Head{{{17}, -2}});
  const std::vector<Head> values(kLongestContext, Head{full});
  ASSERT_EQ(score(query, keys[0]), 255);
  for (const float element : attend(query, keys, values)) EXPECT_NEAR(element, 127, 0.02);
  EXPECT_EQ(score(Head(4, {full.values, 30}), Head(4, {full.values, 30})), 256 * 127 * 127 * 256);
}

}  // namespace
}  // namespace dtrans::numerics
