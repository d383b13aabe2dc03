// The float units against this processor's IEEE arithmetic and the scalar specification.
#include <Vfloat_bench.h>
#include <gtest/gtest.h>

#include <bit>
#include <cfloat>
#include <cmath>
#include <deque>

#include "base/numerics/nonlinear.h"
#include "hw/bench.h"

namespace dtrans::test {
namespace {

enum Result { kConverted, kProduct, kSum, kReciprocal, kInverseRoot, kGelu, kSilu };

std::uint32_t bits(float value) { return std::bit_cast<std::uint32_t>(value); }
float flushed(float value) {
  return std::fabs(value) < FLT_MIN ? std::copysign(0.0F, value) : value;
}

// Short fractions make ties, and near exponents make cancellations.
float random_float(Random& random, std::size_t least_exponent, std::size_t most_exponent) {
  const std::size_t kind = random.from(0, 15);
  const std::size_t fraction =
      kind == 0 ? 0x7FFFFF : random.from(0, 0x7FFFFF) & ~0U << random.from(0, kind > 8 ? 23 : 0);
  const std::size_t magnitude =
      kind == 1 ? 0 : random.from(least_exponent, most_exponent) << 23 | fraction;
  return std::bit_cast<float>(static_cast<std::uint32_t>(random.from(0, 1) << 31 | magnitude));
}

template <class Check>
void for_random_operands(std::size_t least_exponent, std::size_t most_exponent,
                         const Check& check) {
  Random random(least_exponent);
  Bench<Vfloat_bench> bench;
  std::deque<std::pair<float, float>> pending;
  bench.watch = [&] {
    if (bench.valid_o == 0) return;
    check(pending.front().first, pending.front().second, bench.results_o);
    pending.pop_front();
  };
  bench.valid_i = 1;
  for (int i = 0; i < 100'000 && !testing::Test::HasFailure(); ++i) {
    const float a = random_float(random, least_exponent, most_exponent);
    const float b = i % 64 == 0 ? -a : random_float(random, least_exponent, most_exponent);
    pending.emplace_back(a, b);
    bench.a_i = bits(a);
    bench.b_i = bits(b);
    bench.tick();
  }
  EXPECT_LT(pending.size(), 16);
}

TEST(FloatUnits, RoundAsIeeeDoes) {
  const auto check = [](float a, float b, const auto& results) {
    EXPECT_EQ(results[kConverted], bits(static_cast<float>(std::bit_cast<std::int32_t>(a))))
        << bits(a);
    EXPECT_EQ(results[kSum], bits(flushed(a + b))) << a << " + " << b;
    if (std::fabs(a * b) == FLT_MIN) return;  // It may have been rounded up from a subnormal.
    EXPECT_EQ(results[kProduct], bits(flushed(a * b))) << a << " * " << b;
  };
  for_random_operands(1, 254, check);
  for_random_operands(126, 128, check);
  for_random_operands(110, 140, check);
}

TEST(FloatUnits, MatchTheSpecificationsFunctions) {
  for_random_operands(100, 160, [](float x, float /*unused*/, const auto& results) {
    EXPECT_EQ(x * std::bit_cast<float>(results[kGelu]), numerics::activate(numerics::kGelu, x))
        << x;
    EXPECT_EQ(x * std::bit_cast<float>(results[kSilu]), numerics::activate(numerics::kSilu, x))
        << x;
    if (x <= 0) return;
    EXPECT_EQ(results[kReciprocal], bits(numerics::reciprocal(x))) << x;
    EXPECT_EQ(results[kInverseRoot], bits(numerics::inverse_root(x))) << x;
  });
}

}  // namespace
}  // namespace dtrans::test
