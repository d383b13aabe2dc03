// Blocks, norms and sums, against their definitions in double precision.
#include "base/numerics/matmul.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <bit>
#include <cmath>

#include "base/numerics/norm.h"
#include "helpers/random_model.h"

namespace dtrans::numerics {
namespace {

// Element (i, j) of the Hadamard matrix is -1 to the number of bits that i and j share.
std::vector<double> hadamard(std::span<const float> row) {
  std::vector<double> result(row.size());
  for (std::size_t i = 0; i < row.size(); ++i) {
    for (std::size_t j = 0; j < kBlock; ++j) {
      result[i] += (std::popcount(i & j) % 2 == 0 ? 1.0 : -1.0) * row[i / kBlock * kBlock + j];
    }
  }
  return result;
}

TEST(Block, RoundsTiesUp) {
  EXPECT_EQ(round_shift(5, 1), 3);
  EXPECT_EQ(round_shift(-5, 1), -2);
  EXPECT_EQ(round_shift(-7, 2), -2);
  EXPECT_EQ(round_shift(7, 0), 7);
  EXPECT_EQ(round_shift(-(1 << 29), 500), 0);
}

TEST(Block, QuantisesAWorkedExample) {
  std::array<float, kBlock> values{3.0F, -1.0F, 0.0234375F, -3.999F};
  const Block plain = quantise(values, Rotation::none);
  EXPECT_EQ(plain.exponent, -5);
  EXPECT_EQ(plain.values, (std::array<std::int8_t, kBlock>{96, -32, 1, -127}));

  values = {3.0F, -1.0F};
  const Block rotated = quantise(values, Rotation::hadamard);
  EXPECT_EQ(rotated.exponent, -4);
  for (std::size_t i = 0; i < kBlock; ++i) EXPECT_EQ(rotated.values[i], i % 2 == 0 ? 32 : 64);
}

TEST(Block, IsWithinAStepOfTheRotatedValuesAndUsesItsRange) {
  EXPECT_TRUE(rc::check([](std::uint64_t seed) {
    test::Random random(seed);
    std::vector<float> values =
        random.floats(kBlock, std::ldexp(1.0F, static_cast<int>(random.from(0, 50)) - 30));
    values[random.from(0, 63)] *= static_cast<float>(random.from(1, 300));
    const Block block = quantise(block_of(std::span(values), 0), Rotation::hadamard);
    const std::vector<double> expected = hadamard(values);
    int largest = 0;
    for (std::size_t i = 0; i < kBlock; ++i) {
      largest = std::max(largest, std::abs(block.values[i]));
      const double bound = std::abs(block.values[i]) == 127 ? 1.25 : 0.75;
      RC_ASSERT(std::fabs(block.values[i] - std::ldexp(expected[i], -block.exponent)) <= bound);
    }
    RC_ASSERT(largest >= 64);
    RC_ASSERT(largest <= 127);
  }));
}

TEST(Block, SaturatesAndVanishes) {
  const Block huge = quantise(std::array<float, kBlock>{INFINITY, -1e20F, 1}, Rotation::none);
  EXPECT_EQ(huge.exponent, 24);
  EXPECT_EQ(huge.values, (std::array<std::int8_t, kBlock>{127, -127}));
  const Block tiny = quantise(std::array<float, kBlock>{1e-40F, -1e-15F}, Rotation::hadamard);
  EXPECT_EQ(tiny.exponent, -48);
  EXPECT_EQ(tiny.values, Block{}.values);
}

TEST(Norm, KeepsItsBoundAtAnyScale) {
  EXPECT_TRUE(rc::check([](std::uint64_t seed) {
    test::Random random(seed);
    std::vector<float> row =
        random.floats(4096, std::ldexp(1.0F, static_cast<int>(random.from(0, 30)) - 12));
    row[random.from(0, 4095)] *= 3000;
    double squares = 0;
    for (const double value : row) squares += value * value;
    const double expected = 1 / std::sqrt(squares / 4096 + 1e-5);
    RC_ASSERT(std::fabs(norm_factor(row, {1.0F / 4096, 1e-5F}) / expected - 1) < 3e-4);
  }));
}

TEST(Norm, HoldsTheLongestRowOfTheLargestValues) {
  const std::vector<float> row(kLongestRow, INFINITY);
  EXPECT_NEAR(norm_factor(row, {1.0F / kLongestRow, 1e-5F}) * 0x1p31, 1, 3e-4);
  EXPECT_NEAR(norm_factor(std::vector<float>(64), {1.0F / 64, 1e-4F}), 100, 0.03);
}

TEST(Matmul, RoundingToTheRowsExponentCostsHalfAUnitABlock) {
  EXPECT_TRUE(rc::check([](std::uint64_t seed) {
    test::Random random(seed);
    const std::size_t blocks = random.from(1, 20);
    std::vector<float> row;
    std::vector<std::int8_t> weights;
    for (std::size_t block = 0; block < blocks; ++block) {
      for (const float value :
           random.floats(kBlock, std::ldexp(1.0F, -static_cast<int>(random.from(0, 40))))) {
        row.push_back(value);
        weights.push_back(static_cast<std::int8_t>(random.signed_unit() * 127));
      }
    }
    const MatmulInput input = matmul_input(row, {}, 1);
    double exact = 0;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const Block& block = input.blocks[i / kBlock];
      exact += std::ldexp(block.values[i % kBlock] * weights[i], block.exponent);
    }
    RC_ASSERT(std::fabs(matmul_sum(input, weights) - exact / input.scale) <=
              0.5 * static_cast<double>(blocks));
  }));
}

TEST(Matmul, TheLongestRowFits32Bits) {
  std::vector<float> row(kLongestRow);
  for (std::size_t i = 0; i < row.size(); i += kBlock) row[i] = 127;  // Rotates into 64 of them.
  const std::vector<std::int8_t> weights(kLongestRow, -127);
  EXPECT_EQ(matmul_sum(matmul_input(row, {}, 1), weights), std::int64_t{65536} * 127 * -127);
}

}  // namespace
}  // namespace dtrans::numerics
