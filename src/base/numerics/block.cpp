#include "base/numerics/block.h"

#include <cmath>

namespace dtrans::numerics {

WideBlock align(std::span<const float, kBlock> values, int least_exponent) {
  float largest = 0;
  for (const float value : values) largest = std::max(largest, std::fabs(value));

  WideBlock wide;
  wide.exponent = aligned_exponent(largest, least_exponent);
  for (std::size_t i = 0; i < kBlock; ++i) wide.values[i] = aligned(values[i], wide.exponent);
  return wide;
}

Block narrow(const WideBlock& wide) {
  std::int32_t largest = 0;
  for (const std::int32_t value : wide.values) largest = std::max(largest, std::abs(value));
  const int shift = narrowing_shift(largest);

  Block block;
  block.exponent = wide.exponent + shift;
  for (std::size_t i = 0; i < kBlock; ++i) block.values[i] = narrowed(wide.values[i], shift);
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
