// What each dtype supplies to the kernels. The integer steps are those of numerics/, spread over a
// warp.
#pragma once

#include <cuda_fp16.h>

#include <cmath>

#include "base/numerics/attend.h"
#include "base/numerics/half.h"
#include "devices/cuda/kernels/warp.h"

namespace dtrans::cuda {

using numerics::Rotation;

/// Eight neighbouring lanes hold a block of 64, and each has a slice of it.
inline constexpr int kSlice = 8;
inline constexpr int kBlockLanes = kBlock / kSlice;
template <class T>
using Slice = Vector<T, kSlice>;

template <class Value>
struct ScaledSlice {
  Slice<Value> values;
  int exponent;
};

template <class T>
DTRANS_DEVICE T largest_magnitude(const Slice<T>& values) {
  T largest = 0;
  DTRANS_UNROLLED
  for (const T value : values) largest = std::max(largest, std::abs(value));
  return warp_max<kBlockLanes>(largest);
}

DTRANS_DEVICE ScaledSlice<int> align(const Slice<float>& values, int least_exponent) {
  ScaledSlice<int> wide;
  wide.exponent = numerics::aligned_exponent(largest_magnitude(values), least_exponent);
  DTRANS_UNROLLED
  for (int i = 0; i < kSlice; ++i) wide.values[i] = numerics::aligned(values[i], wide.exponent);
  return wide;
}

/// numerics::rotate: three stages within each lane, and three between lanes.
DTRANS_DEVICE void rotate(Slice<int>& values) {
  DTRANS_UNROLLED
  for (int stride = 1; stride < kSlice; stride *= 2) {
    const Slice<int> before = values;
    const int sign = (this_lane() & stride) == 0 ? 1 : -1;
    DTRANS_UNROLLED
    for (int i = 0; i < kSlice; ++i) {
      const int own = before[i ^ stride] + ((i & stride) == 0 ? before[i] : -before[i]);
      values[i] = swap_lanes(own, stride) + sign * own;
    }
  }
}

/// A lane's share of a strip's weights for one block of inputs. See work.h.
template <int kQuads>
using Fragment = std::array<Quad, kQuads>;

struct Int8 {
  using Number = int;
  using Operand = std::int8_t;
  using Squares = numerics::SumOfSquares;
  static constexpr int kFragmentQuads = quads_in_fragment(DType::int8);
  static constexpr int kOperandQuads = quads_in_block(DType::int8);
  static constexpr int kTileQuads = quads_in_tile(DType::int8);
  static constexpr bool kIsInteger = true;

  DTRANS_DEVICE static ScaledSlice<Operand> quantise(const Slice<float>& values,
                                                     Rotation rotation) {
    ScaledSlice<int> wide = align(values, numerics::kLeastExponent);
    if (rotation == Rotation::hadamard) rotate(wide.values);
    const int shift = numerics::narrowing_shift(largest_magnitude(wide.values));
    ScaledSlice<Operand> narrow;
    narrow.exponent = wide.exponent + shift;
    DTRANS_UNROLLED
    for (int i = 0; i < kSlice; ++i) narrow.values[i] = numerics::narrowed(wide.values[i], shift);
    return narrow;
  }

  DTRANS_DEVICE static Squares squares_of(const Slice<float>& values) {
    const ScaledSlice<int> wide = align(values, numerics::kLeastNormExponent);
    std::int64_t squares = 0;
    DTRANS_UNROLLED
    for (const std::int64_t value : wide.values) squares += value * value;
    Squares sum;
    sum.add(squares, wide.exponent);
    return sum;
  }

  DTRANS_DEVICE static float norm_factor(const Squares& sum, const numerics::Norm& norm,
                                         const Tables& tables) {
    return sum.norm_factor(norm, tables.inverse_root);
  }

  /// What `mma` takes for the first or the second 32 inputs of a block.
  DTRANS_DEVICE static std::array<std::uint32_t, 4> weights_for(const Fragment<2>& fragment,
                                                                int half) {
    return fragment[half].words;
  }

  DTRANS_DEVICE static int multiply_add(int sum, std::uint32_t left, std::uint32_t right) {
    return __dp4a(static_cast<int>(left), static_cast<int>(right), sum);
  }

  DTRANS_DEVICE static float activate(const numerics::Activation& activation, float x) {
    return numerics::activate(activation, x);
  }
  DTRANS_DEVICE static float sigmoid(const numerics::Activation& activation, float x) {
    return numerics::sigmoid(activation, x);
  }
  DTRANS_DEVICE static float erf_gelu(const Tables& tables, float x) {
    return numerics::activate(tables.erf_gelu, x);
  }
  DTRANS_DEVICE static float reciprocal(float x, const Tables& tables) {
    return numerics::reciprocal(x, tables.reciprocal);
  }

  // Attention.
  using Power = numerics::Power;
  static constexpr int kNothing = -(1 << 30);

  DTRANS_DEVICE static int score_term(int product, int query_exponent, int key_exponent) {
    return numerics::score_term(product, query_exponent, key_exponent);
  }
  DTRANS_DEVICE static Power power_of(int score, const Tables& tables) {
    return numerics::power_of(score, tables.powers);
  }
  DTRANS_DEVICE static int scale_down(int value, int bits) {
    return numerics::round_shift(value, bits);
  }
  DTRANS_DEVICE static float attend_scale(int exponent, int maximum, int total,
                                          const Tables& tables) {
    return numerics::attend_scale(exponent, maximum, total, tables.reciprocal);
  }
};

struct Int4 : Int8 {
  static constexpr int kFragmentQuads = quads_in_fragment(DType::int4);

  DTRANS_DEVICE static std::array<std::uint32_t, 4> weights_for(const Fragment<1>& fragment,
                                                                int half) {
    constexpr std::uint32_t kHigh = 0xF0F0F0F0;
    const auto& words = fragment[0].words;
    const auto [upper, lower] = half == 0 ? Pair<std::uint32_t>{words[0], words[1]}
                                          : Pair<std::uint32_t>{words[2], words[3]};
    return {upper << 4 & kHigh, lower << 4 & kHigh, upper & kHigh, lower & kHigh};
  }
};

struct Float {
  using Number = float;
  using Operand = float;
  using Squares = float;
  static constexpr int kFragmentQuads = quads_in_fragment(DType::f32);
  static constexpr int kOperandQuads = quads_in_block(DType::f32);
  static constexpr int kTileQuads = quads_in_tile(DType::f32);
  static constexpr bool kIsInteger = false;

  DTRANS_DEVICE static ScaledSlice<float> quantise(const Slice<float>& values,
                                                   Rotation /*integers only*/) {
    return {values, 0};
  }
  DTRANS_DEVICE static float squares_of(const Slice<float>& values) {
    float sum = 0;
    DTRANS_UNROLLED
    for (const float value : values) sum = fmaf(value, value, sum);
    return sum;
  }
  DTRANS_DEVICE static float norm_factor(float sum, const numerics::Norm& norm,
                                         const Tables& /*tables*/) {
    return 1 / sqrtf(sum * norm.inverse_width + norm.epsilon);
  }

  /// Weight `part` of those in a word.
  DTRANS_DEVICE static float widen(std::uint32_t word, int /*part*/) {
    return std::bit_cast<float>(word);
  }

  DTRANS_DEVICE static float multiply_add(float sum, std::uint32_t left, std::uint32_t right) {
    return fmaf(std::bit_cast<float>(left), std::bit_cast<float>(right), sum);
  }

  DTRANS_DEVICE static float sigmoid(const numerics::Activation& activation, float x) {
    const auto linear = static_cast<float>(activation.linear);
    const auto cubic = static_cast<float>(activation.cubic);
    return 1 / (1 + expf(-x * (linear + cubic * x * x)));
  }
  DTRANS_DEVICE static float activate(const numerics::Activation& activation, float x) {
    return x * sigmoid(activation, x);
  }
  DTRANS_DEVICE static float erf_gelu(const Tables& /*tables*/, float x) {
    return x * (1 + erff(x * (std::numbers::sqrt2_v<float> / 2))) / 2;
  }
  DTRANS_DEVICE static float reciprocal(float x, const Tables& /*tables*/) { return 1 / x; }

  // Attention. A power is all exponent, and a block's sums share its maximum.
  struct Power {
    float mantissa;
    float exponent;
  };
  static constexpr float kNothing = -1e38F;

  DTRANS_DEVICE static float score_term(float product, int /*query's*/, int /*key's*/) {
    return product;
  }
  DTRANS_DEVICE static Power power_of(float score, const Tables& /*tables*/) { return {1, score}; }
  DTRANS_DEVICE static float scale_down(float value, float bits) { return value * exp2f(-bits); }
  DTRANS_DEVICE static float attend_scale(float /*exponent*/, float /*maximum*/, float total,
                                          const Tables& /*tables*/) {
    return (1 << numerics::kTotalGuardBits) / total;
  }
};

struct Half : Float {
  static constexpr int kFragmentQuads = quads_in_fragment(DType::f16);

  DTRANS_DEVICE static float widen(std::uint32_t word, int part) {
    return __half2float(__ushort_as_half(static_cast<std::uint16_t>(word >> 16 * part)));
  }
};

struct BrainHalf : Float {
  static constexpr int kFragmentQuads = quads_in_fragment(DType::bf16);

  DTRANS_DEVICE static ScaledSlice<float> quantise(Slice<float> values,
                                                   Rotation /*integers only*/) {
    DTRANS_UNROLLED
    for (float& value : values) value = numerics::from_bf16(numerics::to_bf16(value));
    return {values, 0};
  }
  DTRANS_DEVICE static float widen(std::uint32_t word, int part) {
    return std::bit_cast<float>(part == 0 ? word << 16 : word & 0xFFFF0000);
  }
};

}  // namespace dtrans::cuda
