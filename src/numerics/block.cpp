#include "numerics/block.h"

#include <bit>
#include <cmath>

#include "numerics/elementary.h"

namespace dtrans::numerics {

WideBlock align(std::span<const float, kBlock> values, int least_exponent) {
  float largest = 0;
  for (const float value : values) largest = std::max(largest, std::fabs(value));
  const int top_bit = (std::bit_cast<int>(std::min(largest, kLargestInput)) >> 23) - 127;

  WideBlock wide;
  wide.exponent = std::max(top_bit + 1 - kAlignedBits, least_exponent);
  for (std::size_t i = 0; i < kBlock; ++i) {
    const float saturated = std::clamp(values[i], -kLargestInput, kLargestInput);
    wide.values[i] = static_cast<std::int32_t>(saturated * power_of_two(-wide.exponent));
  }
  return wide;
}

Block narrow(const WideBlock& wide) {
  std::uint32_t magnitudes = 0;
  for (const std::int32_t value : wide.values) {
    magnitudes |= static_cast<std::uint32_t>(std::abs(value));
  }
  const int shift = std::max(32 - std::countl_zero(magnitudes) - kOperandBits, 0);

  Block block;
  block.exponent = wide.exponent + shift;
  for (std::size_t i = 0; i < kBlock; ++i) {
    block.values[i] = static_cast<std::int8_t>(
        std::clamp(round_shift(wide.values[i], shift), -kLargestOperand, kLargestOperand));
  }
  return block;
}

Block quantise(std::span<const float, kBlock> values, Rotation rotation) {
  WideBlock wide = align(values);
  if (rotation == Rotation::hadamard) rotate(std::span(wide.values));
  return narrow(wide);
}

std::int32_t dot(std::span<const std::int8_t, kBlock> left,
                 std::span<const std::int8_t, kBlock> right) {
  std::int32_t sum = 0;
  for (std::size_t i = 0; i < kBlock; ++i) sum += left[i] * right[i];
  return sum;
}

}  // namespace dtrans::numerics
