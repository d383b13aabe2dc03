#include "base/numerics/half.h"

#include <gtest/gtest.h>

#include <cmath>

namespace dtrans::numerics {
namespace {

TEST(Half, EveryF16MatchesItsDefinition) {
  for (int bits = 0; bits < 0x7C00; ++bits) {
    const int exponent = bits >> 10;
    const int fraction = bits & 0x3FF;
    const double value =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    ASSERT_EQ(from_f16(static_cast<std::uint16_t>(bits)), value);
    ASSERT_EQ(from_f16(static_cast<std::uint16_t>(bits | 0x8000)), -value);
  }
  EXPECT_EQ(from_f16(0xFC00), -INFINITY);
  EXPECT_TRUE(std::isnan(from_f16(0x7E00)));
}

// Tries the middle of every two neighbours, and the float on either side of it.
void expect_nearest_even(float (*widen)(std::uint16_t), std::uint16_t (*narrow)(float), int end) {
  for (std::uint16_t low = 0; low + 1 < end; ++low) {
    const float middle = widen(low) / 2 + widen(low + 1) / 2;
    ASSERT_EQ(narrow(-widen(low)), low | 0x8000);
    ASSERT_EQ(narrow(std::nextafter(middle, 0.0F)), low);
    ASSERT_EQ(narrow(middle), low + low % 2);
    ASSERT_EQ(narrow(std::nextafter(middle, INFINITY)), low + 1);
  }
}

TEST(Half, NarrowingRoundsToNearestEven) {
  expect_nearest_even(from_f16, to_f16, 0x7C00);
  expect_nearest_even(from_bf16, to_bf16, 0x7F00);
  EXPECT_EQ(from_f16(to_f16(std::nextafter(kF16Overflow, 0.0F))), 65504);
}

}  // namespace
}  // namespace dtrans::numerics
