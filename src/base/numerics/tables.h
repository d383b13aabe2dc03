// Every nonlinear function of the int8 arithmetic is a table of 64 entries.
#pragma once

#include <array>
#include <cstdint>
#include <numbers>

#include "base/numerics/elementary.h"

namespace dtrans::numerics {

inline constexpr int kIndexBits = 6;
inline constexpr int kFractionBits = 10;
inline constexpr std::size_t kTableSize = 1 << kIndexBits;
inline constexpr std::int32_t kLargestArgument = (1 << (kIndexBits + kFractionBits)) - 1;

using Table = std::array<std::int32_t, kTableSize>;

/// Straight segments of `function` on [0, 1]. An entry holds the segment's start in its low 16
/// bits, unsigned, and its rise in the high 16, signed.
template <class Function>
constexpr Table make_segments(Function function) {
  const auto knot = [&](std::size_t index) {
    return static_cast<std::int32_t>(nearest(function(static_cast<double>(index) / kTableSize)));
  };
  Table table{};
  for (std::size_t i = 0; i < kTableSize; ++i)
    table[i] = (knot(i + 1) - knot(i)) * (1 << 16) + knot(i);
  return table;
}

/// `argument` has 16 bits: the segment, then the place within it.
DTRANS_ANYWHERE constexpr std::int32_t interpolate(const Table& segments, std::int32_t argument) {
  const std::int32_t entry = segments[static_cast<std::size_t>(argument >> kFractionBits)];
  const std::int32_t fraction = argument & ((1 << kFractionBits) - 1);
  const std::int32_t half = 1 << (kFractionBits - 1);
  return (entry & 0xFFFF) + (((entry >> 16) * fraction + half) >> kFractionBits);
}

/// 2^15 / m, for m from 1 to 2.
inline constexpr Table kReciprocal = make_segments([](double at) { return 0x1p15 / (1 + at); });

/// 2^15 / sqrt(m), for m from 1 to 2 in the first half and from 2 to 4 in the second.
inline constexpr Table kInverseRoot =
    make_segments([](double at) { return 0x1p15 * pow(at < 0.5 ? 1 + 2 * at : 4 * at, -0.5); });

/// An activation `x * sigmoid(linear * x + cubic * x^3)`.
struct Activation {
  double linear;
  double cubic;
  int range_bits;  ///< From |x| = 2^range_bits on, the sigmoid counts as 0 or 1.
  Table tail;      ///< 2^16 times the sigmoid at -|x|.
};

constexpr Activation make_activation(double linear, double cubic, int range_bits) {
  return {linear, cubic, range_bits, make_segments([=](double at) {
            const double x = at * (1 << range_bits);
            return at == 1 ? 0 : 0x1p16 / (1 + exp(linear * x + cubic * x * x * x));
          })};
}

/// GPT-2's tanh form of GELU.
inline constexpr double kGeluSlope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
inline constexpr Activation kGelu = make_activation(kGeluSlope, 0.044715 * kGeluSlope, 2);
inline constexpr Activation kSilu = make_activation(1, 0, 4);
/// tanh(x) is twice this sigmoid, less 1.
inline constexpr Activation kTanh = make_activation(2, 0, 2);

/// The normal distribution's probability of less than -x, for x from 0 to 4.
constexpr double normal_tail(double x) {
  double series = 1;
  for (int odd = 121; odd >= 3; odd -= 2) series = 1 + series * x * x / odd;
  return 0.5 - x * series * exp(-x * x / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

/// The exact GELU, whose gate is that distribution and no sigmoid. It has only the table.
inline constexpr Activation kErfGelu = {
    0, 0, 2, make_segments([](double at) { return at == 1 ? 0 : 0x1p16 * normal_tail(4 * at); })};

/// Softmax's exponential: 64 * 2^f at the middle of each 64th of f, so from 64 to 127.
/// An operand has no more bits than that, so it is not interpolated.
inline constexpr Table kSoftmaxPowers = [] {
  Table table{};
  for (std::size_t i = 0; i < kTableSize; ++i) {
    const double fraction = (static_cast<double>(i) + 0.5) / kTableSize;
    table[i] = static_cast<std::int32_t>(nearest(64 * pow(2, fraction)));
  }
  return table;
}();

}  // namespace dtrans::numerics
