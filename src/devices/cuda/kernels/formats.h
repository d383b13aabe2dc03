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

template <class Value>
struct WarpBlock {
  Pair<Value> values;
  int exponent;
};

DTRANS_DEVICE WarpBlock<int> align(Pair<float> values, int least_exponent) {
  const float largest = warp_max(fabsf(values[0]), fabsf(values[1]));
  const int exponent = numerics::aligned_exponent(largest, least_exponent);
  return {{numerics::aligned(values[0], exponent), numerics::aligned(values[1], exponent)},
          exponent};
}

/// numerics::rotate. It is exact, so the strides may come in any order.
DTRANS_DEVICE Pair<int> rotate(Pair<int> values) {
  values = {values[0] + values[1], values[0] - values[1]};
  DTRANS_UNROLLED
  for (int stride = 1; stride < kWarp; stride *= 2) {
    const int sign = (this_lane() & stride) == 0 ? 1 : -1;
    values = {swap_lanes(values[0], stride) + sign * values[0],
              swap_lanes(values[1], stride) + sign * values[1]};
  }
  return values;
}

struct Int8 {
  using Number = int;
  using Operand = std::int8_t;
  using Squares = numerics::SumOfSquares;
  static constexpr int kQuads = quads_in_block(DType::int8);
  static constexpr int kOperandQuads = kQuads;
  static constexpr int kTileQuads = quads_in_tile(DType::int8);
  static constexpr bool kIsInteger = true;

  DTRANS_DEVICE static WarpBlock<Operand> make_block(Pair<float> values, Rotation rotation) {
    WarpBlock<int> wide = align(values, numerics::kLeastExponent);
    if (rotation == Rotation::hadamard) wide.values = rotate(wide.values);
    const int shift = numerics::narrowing_shift(warp_max(abs(wide.values[0]), abs(wide.values[1])));
    return {{numerics::narrowed(wide.values[0], shift), numerics::narrowed(wide.values[1], shift)},
            wide.exponent + shift};
  }

  DTRANS_DEVICE static void add_squares(Squares& sum, Pair<float> values) {
    const WarpBlock<int> wide = align(values, numerics::kLeastNormExponent);
    const int squares = wide.values[0] * wide.values[0] + wide.values[1] * wide.values[1];
    sum.add(warp_sum(static_cast<std::uint64_t>(squares)), wide.exponent);
  }

  DTRANS_DEVICE static float norm_factor(const Squares& sum, const MatmulWork& work) {
    return sum.norm_factor(work.norm, work.tables->inverse_root);
  }

  /// A word of weights meets one word of operands, or one for each of its two parts.
  DTRANS_DEVICE static int multiply_add(int sum, std::uint32_t weights, int /*part*/,
                                        std::uint32_t operands) {
    return __dp4a(static_cast<int>(weights), static_cast<int>(operands), sum);
  }

  DTRANS_DEVICE static int add_block(int sum, int product, int shift) {
    return sum + numerics::round_shift(product, shift);
  }

  DTRANS_DEVICE static float activate(const numerics::Activation& activation, float x) {
    return numerics::activate(activation, x);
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
  static constexpr int kQuads = quads_in_block(DType::int4);

  DTRANS_DEVICE static int multiply_add(int sum, std::uint32_t weights, int part,
                                        std::uint32_t operands) {
    return Int8::multiply_add(sum, (part == 0 ? weights << 4 : weights) & 0xF0F0F0F0, 0, operands);
  }
};

struct Float {
  using Number = float;
  using Operand = float;
  using Squares = float;
  static constexpr int kQuads = quads_in_block(DType::f32);
  static constexpr int kOperandQuads = kQuads;
  static constexpr int kTileQuads = quads_in_tile(DType::f32);
  static constexpr bool kIsInteger = false;

  DTRANS_DEVICE static WarpBlock<float> make_block(Pair<float> values, Rotation /*integers only*/) {
    return {values, 0};
  }
  DTRANS_DEVICE static void add_squares(float& sum, Pair<float> values) {
    sum += warp_sum(values[0] * values[0] + values[1] * values[1]);
  }
  DTRANS_DEVICE static float norm_factor(float sum, const MatmulWork& work) {
    return 1 / sqrtf(sum * work.norm.inverse_width + work.norm.epsilon);
  }
  DTRANS_DEVICE static float multiply_add(float sum, std::uint32_t weight, int /*part*/,
                                          std::uint32_t operand) {
    return fmaf(std::bit_cast<float>(weight), std::bit_cast<float>(operand), sum);
  }
  DTRANS_DEVICE static float add_block(float sum, float product, int /*shift*/) {
    return sum + product;
  }

  DTRANS_DEVICE static float activate(const numerics::Activation& activation, float x) {
    const auto linear = static_cast<float>(activation.linear);
    const auto cubic = static_cast<float>(activation.cubic);
    return x / (1 + expf(-x * (linear + cubic * x * x)));
  }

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
  static constexpr int kQuads = quads_in_block(DType::f16);

  DTRANS_DEVICE static float multiply_add(float sum, std::uint32_t weights, int part,
                                          std::uint32_t operand) {
    const float weight =
        __half2float(__ushort_as_half(static_cast<std::uint16_t>(weights >> 16 * part)));
    return fmaf(weight, std::bit_cast<float>(operand), sum);
  }
};

struct BrainHalf : Float {
  static constexpr int kQuads = quads_in_block(DType::bf16);

  DTRANS_DEVICE static WarpBlock<float> make_block(Pair<float> values, Rotation /*integers only*/) {
    return {{numerics::from_bf16(numerics::to_bf16(values[0])),
             numerics::from_bf16(numerics::to_bf16(values[1]))},
            0};
  }
  DTRANS_DEVICE static float multiply_add(float sum, std::uint32_t weights, int part,
                                          std::uint32_t operand) {
    return Float::multiply_add(sum, part == 0 ? weights << 16 : weights & 0xFFFF0000, 0, operand);
  }
};

/// The quads of operands that one quad of weights meets.
template <class Format>
inline constexpr int kOperandsPerWeight = Format::kOperandQuads / Format::kQuads;
template <class Format>
using Operands = std::array<Quad, kOperandsPerWeight<Format>>;

/// `load(i)` gives quad `i` of a block's operands.
template <class Format, class Load>
DTRANS_DEVICE Operands<Format> operands_for(int quad, const Load& load) {
  Operands<Format> operands;
  DTRANS_UNROLLED
  for (int part = 0; part < kOperandsPerWeight<Format>; ++part)
    operands[part] = load(quad * kOperandsPerWeight<Format> + part);
  return operands;
}

template <class Format>
DTRANS_DEVICE typename Format::Number multiply_quad(typename Format::Number sum,
                                                    const Quad& weights,
                                                    const Operands<Format>& operands) {
  DTRANS_UNROLLED
  for (int word = 0; word < 4 * kOperandsPerWeight<Format>; ++word) {
    sum =
        Format::multiply_add(sum, weights.words[word / kOperandsPerWeight<Format>],
                             word % kOperandsPerWeight<Format>, operands[word / 4].words[word % 4]);
  }
  return sum;
}

}  // namespace dtrans::cuda
