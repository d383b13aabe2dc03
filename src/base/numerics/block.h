// The int8 number format: blocks of 64 values that share a power of two.
// Everything in numerics/ is the specification that devices must match bit for bit.
// docs/arithmetic.md gives the widths and the reasons.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/numerics/elementary.h"

namespace dtrans::numerics {

inline constexpr std::size_t kBlock = 64;
inline constexpr int kLargestOperand = 127;
inline constexpr int kOperandBits = 7;   ///< Bits in an operand's magnitude.
inline constexpr int kAlignedBits = 15;  ///< Bits in an aligned value's magnitude.
inline constexpr int kLeastExponent = -48;
inline constexpr int kLongestShift = 31;

/// The largest float below 2^31. Larger inputs, infinities too, saturate to it.
inline constexpr float kLargestInput = 0x1.fffffep30F;

/// The compiler keeps every float constant at zero or within this range. That is why no NaN can
/// arise and no subnormal can reach a result.
inline constexpr float kLeastConstant = 0x1p-40F;
inline constexpr float kLargestConstant = 0x1p32F;

/// The sums below fit 32 bits up to these sizes.
inline constexpr std::size_t kLongestRow = 65536;
inline constexpr std::size_t kLongestContext = 65536;
inline constexpr std::size_t kLargestHead = 512;

constexpr std::size_t blocks_in(std::size_t count) { return (count + kBlock - 1) / kBlock; }
constexpr std::size_t padded(std::size_t count) { return blocks_in(count) * kBlock; }

/// Stands for `values[i] * 2^exponent`.
template <class Integer>
struct ScaledBlock {
  std::array<Integer, kBlock> values{};
  int exponent = 0;
};

using Block = ScaledBlock<std::int8_t>;
using WideBlock = ScaledBlock<std::int32_t>;

/// `value / 2^shift` to the nearest integer, ties up. Shifts past 31 count as 31.
DTRANS_ANYWHERE constexpr std::int32_t round_shift(std::int32_t value, int shift) {
  shift = std::min(shift, +kLongestShift);
  return static_cast<std::int32_t>((value + (std::int64_t{1} << shift >> 1)) >> shift);
}

/// The steps of `align`: the exponent for a block's largest magnitude, then each value.
DTRANS_ANYWHERE constexpr int aligned_exponent(float largest, int least_exponent) {
  return std::max(exponent_of(std::min(largest, +kLargestInput)) + 1 - kAlignedBits,
                  least_exponent);
}
DTRANS_ANYWHERE constexpr std::int32_t aligned(float value, int exponent) {
  const float saturated = std::min(std::max(value, -kLargestInput), +kLargestInput);
  return static_cast<std::int32_t>(saturated * power_of_two(-exponent));
}

/// Floats to 16-bit integers at the scale of the largest, rounding toward zero.
WideBlock align(std::span<const float, kBlock> values, int least_exponent = kLeastExponent);

/// Multiplies by the 64 x 64 Hadamard matrix, which spreads an outlier over the whole block.
/// Rotating both sides multiplies a dot product by exactly 64.
template <class Number>
constexpr void rotate(std::span<Number, kBlock> values) {
#if !defined(__CUDACC__)
#pragma GCC unroll 6
#endif
  for (std::size_t stride = 1; stride < kBlock; stride *= 2) {
    for (std::size_t first = 0; first < kBlock; first += 2 * stride) {
      for (std::size_t i = first; i < first + stride; ++i) {
        const Number sum = values[i] + values[i + stride];
        values[i + stride] = values[i] - values[i + stride];
        values[i] = sum;
      }
    }
  }
}
inline constexpr int kRotationBits = 6;

/// The steps of `narrow`: the shift for a block's largest magnitude, then each value.
DTRANS_ANYWHERE inline int narrowing_shift(std::int32_t largest) {
  return std::max(bit_length(largest) - kOperandBits, 0);
}
DTRANS_ANYWHERE constexpr std::int8_t narrowed(std::int32_t value, int shift) {
  return static_cast<std::int8_t>(
      std::min(std::max(round_shift(value, shift), -kLargestOperand), +kLargestOperand));
}

/// Keeps the top 7 bits of the largest magnitude.
Block narrow(const WideBlock& wide);

enum class Rotation : bool { none, hadamard };

/// Align, rotate, narrow. Only the values of attention go unrotated.
Block quantise(std::span<const float, kBlock> values, Rotation rotation);

/// Exact: 21 bits.
std::int32_t dot(std::span<const std::int8_t, kBlock> left,
                 std::span<const std::int8_t, kBlock> right);

/// Block `index` of a row.
template <class T>
constexpr std::span<T, kBlock> block_of(std::span<T> row, std::size_t index) {
  return row.subspan(index * kBlock).template first<kBlock>();
}

}  // namespace dtrans::numerics
