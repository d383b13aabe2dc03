#include "numerics/nonlinear.h"

#include <bit>
#include <cmath>

namespace dtrans::numerics {
namespace {

int exponent_of(float x) { return (std::bit_cast<int>(x) >> 23) - 127; }

// The top `bits` of the mantissa, without its leading one.
std::int32_t mantissa_of(float x, int bits) {
  return (std::bit_cast<std::int32_t>(x) & 0x7FFFFF) >> (23 - bits);
}

}  // namespace

float reciprocal(float x) {
  const std::int32_t scaled = interpolate(kReciprocal, mantissa_of(x, 16));
  return static_cast<float>(scaled) * power_of_two(-15 - exponent_of(x));
}

float inverse_root(float x) {
  const int exponent = exponent_of(x);
  const std::int32_t scaled = interpolate(kInverseRoot, (exponent & 1) << 15 | mantissa_of(x, 15));
  return static_cast<float>(scaled) * power_of_two(-15 - (exponent >> 1));
}

float activate(const Activation& activation, float x) {
  const float argument = std::min(std::fabs(x) * power_of_two(16 - activation.range_bits),
                                  static_cast<float>(kLargestArgument));
  const std::int32_t tail = interpolate(activation.tail, static_cast<std::int32_t>(argument));
  const std::int32_t gate = x < 0 ? tail : (1 << 16) - tail;
  return x * (static_cast<float>(gate) * 0x1p-16F);
}

}  // namespace dtrans::numerics
