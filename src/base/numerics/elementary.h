// Elementary functions from IEEE add, multiply and divide alone. libm's last bit differs between
// machines; these do not, so tables, compiled weights and samples are the same everywhere.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numbers>

#include "base/numerics/anywhere.h"

namespace dtrans::numerics {

/// To the nearest integer, ties to even, for |x| < 2^51.
constexpr double nearest(double x) { return (x + 0x1.8p52) - 0x1.8p52; }

/// For |x| < 700.
constexpr double exp(double x) {
  const double whole = nearest(x * std::numbers::log2e);
  const double rest = x - whole * std::numbers::ln2;
  double series = 1;
  for (int term = 16; term >= 1; --term) series = 1 + series * rest / term;
  return series * std::bit_cast<double>((static_cast<std::int64_t>(whole) + 1023) << 52);
}

/// For normal, positive x.
constexpr double log(double x) {
  const auto bits = std::bit_cast<std::int64_t>(x);
  const auto exponent = static_cast<double>((bits >> 52) - 1023);
  const auto mantissa = std::bit_cast<double>((bits & 0xFFFFFFFFFFFFF) | std::int64_t{1023} << 52);
  const double ratio = (mantissa - 1) / (mantissa + 1);
  double series = 0;
  for (int odd = 37; odd >= 1; odd -= 2) series = series * ratio * ratio + 1.0 / odd;
  return exponent * std::numbers::ln2 + 2 * ratio * series;
}

constexpr double pow(double base, double power) { return exp(power * log(base)); }

struct CosSin {
  double cos;
  double sin;
};

/// Within 1e-10, for |angle| < 2^17.
constexpr CosSin cos_sin(double angle) {
  const double quarters = nearest(angle * 2 * std::numbers::inv_pi);
  const double rest = angle - quarters * (std::numbers::pi / 2);
  double cos = 1;
  double sin = 1;
  for (int even = 14; even >= 2; even -= 2) {
    cos = 1 - cos * rest * rest / (even * (even - 1));
    sin = 1 - sin * rest * rest / (even * (even + 1));
  }
  sin *= rest;
  switch (static_cast<std::int64_t>(quarters) & 3) {
    case 0: return {cos, sin};
    case 1: return {-sin, cos};
    case 2: return {-cos, -sin};
    default: return {sin, -cos};
  }
}

using Exp2Series = std::array<float, 8>;

/// 2^x on [-1/2, 1/2]: ln(2)^n / n!, from n = 7 down.
inline constexpr Exp2Series kExp2Series = [] {
  Exp2Series series{};
  double term = 1;
  for (std::size_t n = 0; n < series.size(); ++n) {
    series[series.size() - 1 - n] = static_cast<float>(term);
    term *= std::numbers::ln2 / static_cast<double>(n + 1);
  }
  return series;
}();

/// Adding this to a float below 2^22 leaves its nearest integer in the low bits.
inline constexpr float kRoundingShift = 0x1.8p23F;

/// 2^x within 2e-7 of its value, and 0 below about 2^-126. Has no branch, so loops vectorise.
DTRANS_ANYWHERE constexpr float exp2(float x, const Exp2Series& terms = kExp2Series) {
  x = std::min(std::max(x, -127.0F), 127.0F);
  const float shifted = x + kRoundingShift;
  const float rest = x - (shifted - kRoundingShift);
  float series = terms[0];
  for (std::size_t n = 1; n < terms.size(); ++n) series = series * rest + terms[n];
  return series * std::bit_cast<float>((std::bit_cast<std::uint32_t>(shifted) + 127) << 23);
}

/// For exponents from -126 to 127.
DTRANS_ANYWHERE constexpr float power_of_two(int exponent) {
  return std::bit_cast<float>((exponent + 127) << 23);
}

/// floor(log2(x)), for a positive x.
DTRANS_ANYWHERE constexpr int exponent_of(float x) { return (std::bit_cast<int>(x) >> 23) - 127; }

DTRANS_ANYWHERE inline int bit_length(std::uint64_t value) {
#if defined(__CUDA_ARCH__)
  return 64 - __clzll(static_cast<long long>(value));
#else
  return 64 - std::countl_zero(value);
#endif
}

}  // namespace dtrans::numerics
