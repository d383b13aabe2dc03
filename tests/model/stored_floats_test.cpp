#include "model/stored_floats.h"

#include <gtest/gtest.h>

#include <cmath>

namespace dtrans::model {
namespace {

TEST(StoredFloats, EveryF16MatchesItsDefinition) {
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

}  // namespace
}  // namespace dtrans::model
