// The int8 arithmetic's functions of one or two values.
#pragma once

#include <array>
#include <bit>

#include "base/numerics/tables.h"

namespace dtrans::numerics {

/// The top `bits` of the mantissa, without its leading one.
DTRANS_ANYWHERE constexpr std::int32_t mantissa_of(float x, int bits) {
  return (std::bit_cast<std::int32_t>(x) & 0x7FFFFF) >> (23 - bits);
}

/// For a normal, positive x.
DTRANS_ANYWHERE constexpr float reciprocal(float x, const Table& table = kReciprocal) {
  const std::int32_t scaled = interpolate(table, mantissa_of(x, 16));
  return static_cast<float>(scaled) * power_of_two(-15 - exponent_of(x));
}

/// For a normal, positive x.
DTRANS_ANYWHERE constexpr float inverse_root(float x, const Table& table = kInverseRoot) {
  const int exponent = exponent_of(x);
  const std::int32_t scaled = interpolate(table, (exponent & 1) << 15 | mantissa_of(x, 15));
  return static_cast<float>(scaled) * power_of_two(-15 - (exponent >> 1));
}

DTRANS_ANYWHERE constexpr float sigmoid(const Activation& activation, float x) {
  const float argument = std::min(std::max(x, -x) * power_of_two(16 - activation.range_bits),
                                  static_cast<float>(kLargestArgument));
  const std::int32_t tail = interpolate(activation.tail, static_cast<std::int32_t>(argument));
  const std::int32_t gate = x < 0 ? tail : (1 << 16) - tail;
  return static_cast<float>(gate) * 0x1p-16F;
}

DTRANS_ANYWHERE constexpr float activate(const Activation& activation, float x) {
  return x * sigmoid(activation, x);
}

/// `cap` times tanh, from kTanh's sigmoid.
DTRANS_ANYWHERE constexpr float soft_capped(float sigmoid_of_twice, float cap) {
  return (2 * sigmoid_of_twice - 1) * cap;
}

/// RoPE, the rotary embedding, on one pair of neighbouring outputs.
DTRANS_ANYWHERE constexpr std::array<float, 2> rope(float first, float second, float cos,
                                                    float sin) {
  return {first * cos - second * sin, second * cos + first * sin};
}

}  // namespace dtrans::numerics
