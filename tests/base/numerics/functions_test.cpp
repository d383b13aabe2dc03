// The functions and tables, against libm in double precision.
#include <gtest/gtest.h>

#include <cmath>

#include "base/numerics/elementary.h"
#include "base/numerics/f32.h"
#include "base/numerics/nonlinear.h"

namespace dtrans::numerics {
namespace {

double exact_gelu(double x) {
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}
double exact_silu(double x) { return x / (1 + std::exp(-x)); }

TEST(Elementary, AgreesWithLibm) {
  for (int step = -2000; step <= 2000; ++step) {
    const double x = step * 0.0517;
    ASSERT_NEAR(numerics::exp(x) / std::exp(x), 1, 1e-13) << x;
    ASSERT_NEAR(numerics::log(std::exp(x)), x, 1e-13) << x;
    ASSERT_NEAR(cos_sin(x * 600).cos, std::cos(x * 600), 1e-10) << x;
    ASSERT_NEAR(cos_sin(x * 600).sin, std::sin(x * 600), 1e-10) << x;
    const auto narrow = static_cast<float>(x);
    ASSERT_NEAR(numerics::exp2(narrow) / std::exp2(static_cast<double>(narrow)), 1, 2e-7) << x;
  }
  EXPECT_EQ(numerics::exp2(-INFINITY), 0);
}

TEST(Tables, ReciprocalAndInverseRootKeepTheirBounds) {
  for (int step = -40000; step <= 60000; ++step) {
    const auto x = static_cast<float>(std::exp2(step * 0.001));
    ASSERT_NEAR(reciprocal(x) * static_cast<double>(x), 1, 1.3e-4) << x;
    ASSERT_NEAR(inverse_root(x) * std::sqrt(static_cast<double>(x)), 1, 1.5e-4) << x;
  }
}

TEST(Tables, ActivationsKeepTheirBounds) {
  for (int step = -30000; step <= 30000; ++step) {
    const float x = static_cast<float>(step) * 0.001F;
    ASSERT_NEAR(activate(kGelu, x), exact_gelu(x), 2.5e-4) << x;
    ASSERT_NEAR(activate(kSilu, x), exact_silu(x), 1.4e-3) << x;
    ASSERT_NEAR(f32::activate(kGelu, x), exact_gelu(x), 5e-6) << x;
    ASSERT_NEAR(f32::activate(kSilu, x), exact_silu(x), 5e-6) << x;
  }
}

TEST(Tables, ActivationsOfHugeValuesAreExact) {
  for (const Activation* activation : {&kGelu, &kSilu}) {
    for (const float x : {256.0F, 3e30F}) {
      EXPECT_EQ(activate(*activation, x), x);
      EXPECT_EQ(activate(*activation, -x), 0);
    }
    EXPECT_EQ(f32::activate(*activation, 256), 256);
    EXPECT_NEAR(f32::activate(*activation, -256), 0, 1e-30);
  }
}

TEST(Tables, SoftmaxPowersAreOperands) {
  EXPECT_EQ(kSoftmaxPowers.front(), 64);
  EXPECT_EQ(kSoftmaxPowers[31], 90);  // 64 * 2^(31.5 / 64) = 90.02
  EXPECT_EQ(kSoftmaxPowers.back(), 127);
}

}  // namespace
}  // namespace dtrans::numerics
