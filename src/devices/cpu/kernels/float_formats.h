// What `matmul` does in the float types, which differ only in how a weight is widened. See
// target.h.
#pragma once

namespace dtrans::cpu::DTRANS_ISA {

/// As numerics::exp2.
DTRANS_INLINE F32 exp2(F32 x) {
  x = min(max(x, splat(-127.0F)), splat(127.0F));
  const F32 shifted = x + numerics::kRoundingShift;
  const F32 rest = x - (shifted - numerics::kRoundingShift);
  F32 series = splat(numerics::kExp2Series[0]);
  for (std::size_t n = 1; n < numerics::kExp2Series.size(); ++n) {
    series = multiply_add(series, rest, splat(numerics::kExp2Series[n]));
  }
  return series * as<F32>((as<U32>(shifted) + 127) << 23);
}

struct Float {
  using Arithmetic = Float;
  using Sum = F32;
  static constexpr DType kDType = DType::f32;
  static constexpr DType kOperands = DType::f32;
  static constexpr RegisterTile kRegisters = kF32Registers;

  DTRANS_INLINE static F32 load_weights(const std::byte* stored, std::size_t /*part*/) {
    return load<F32>(stored);
  }
  DTRANS_INLINE static F32 load_operand(const std::byte* four) { return splat(load<float>(four)); }
  DTRANS_INLINE static F32 accumulate(F32 sums, F32 weights, F32 operand) {
    return multiply_add(operand, weights, sums);
  }

  struct MatmulSink {
    Lanes<F32>* sums;
    const BlockTerm* unused_terms;

    [[nodiscard]] DTRANS_INLINE static F32 start(std::size_t /*row*/) { return F32{}; }
    template <std::size_t kCount>
    DTRANS_INLINE void take(std::size_t row, std::size_t first,
                            const std::array<F32, kCount>& products) const {
      DTRANS_UNROLL
      for (std::size_t v = 0; v < kCount; ++v) sums[row][first + v] += products[v];
    }
  };

  DTRANS_INLINE static F32 as_float(F32 sums) { return sums; }

  static float norm_factor(const float* row, std::size_t blocks, const numerics::Norm& norm) {
    Lanes<F32> squares{};
    for (std::size_t block = 0; block < blocks; ++block) {
      const Lanes<F32> values = load_block(row + block * kBlock);
      for (std::size_t v = 0; v < kBlockVectors; ++v) {
        squares[v] = multiply_add(values[v], values[v], squares[v]);
      }
    }
    return 1 / std::sqrt(sum_of(squares)[0] * norm.inverse_width + norm.epsilon);
  }

  DTRANS_INLINE static void prepare_block(const Lanes<F32>& values, std::byte* operands,
                                          BlockTerm& /*term*/) {
    store_block(operands, values);
  }

  static float settle_row(BlockTerm* /*terms*/, std::size_t /*blocks*/, std::size_t /*stride*/) {
    return 1;
  }

  DTRANS_INLINE static F32 denominator(const numerics::Activation& activation, F32 x) {
    const auto linear = static_cast<float>(-activation.linear * std::numbers::log2e);
    const auto cubic = static_cast<float>(-activation.cubic * std::numbers::log2e);
    // The cap keeps the quotient from going subnormal, which is slow.
    return 1 + exp2(min(x * (linear + cubic * x * x), splat(64.0F)));
  }
  DTRANS_INLINE static F32 sigmoid(const numerics::Activation& activation, F32 x) {
    return 1 / denominator(activation, x);
  }
  DTRANS_INLINE static F32 activate(const numerics::Activation& activation, F32 x) {
    return x / denominator(activation, x);
  }

  /// With the normal tail of Abramowitz and Stegun's 26.2.17, which is within 7.5e-8.
  DTRANS_INLINE static F32 erf_gelu(F32 x) {
    const F32 t = 1 / (1 + 0.2316419F * as<F32>(magnitude_bits(x)));
    F32 series{};
    for (const float term :
         {1.330274429F, -1.821255978F, 1.781477937F, -0.356563782F, 0.319381530F})
      series = (series + term) * t;
    const F32 density = exp2(max(x * x * (-std::numbers::log2e_v<float> / 2), splat(-64.0F))) *
                        (std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>);
    return x * (x < 0 ? density * series : 1 - density * series);
  }
};

struct Half : Float {
  static constexpr DType kDType = DType::f16;

  DTRANS_INLINE static F32 load_weights(const std::byte* stored, std::size_t /*part*/) {
    return load_f16(stored);
  }
};

/// Rounds its inputs to bf16 too, so that it agrees with processors that multiply pairs of those.
struct BrainHalf : Float {
  using Arithmetic = BrainHalf;
  static constexpr DType kDType = DType::bf16;

  DTRANS_INLINE static F32 load_weights(const std::byte* stored, std::size_t part) {
    return as<F32>(part == 0 ? load<U32>(stored) << 16 : load<U32>(stored) & 0xFFFF0000);
  }

  /// As numerics::to_bf16, but left in the top halves.
  DTRANS_INLINE static U32 rounded(F32 values) {
    const auto bits = as<U32>(values);
    return (bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000;
  }

  DTRANS_INLINE static void prepare_block(const Lanes<F32>& values, std::byte* operands,
                                          BlockTerm& /*term*/) {
    for (std::size_t v = 0; v < kBlockVectors; ++v)
      store(operands + v * sizeof(U32), rounded(values[v]));
  }
};

/// Rounds each product, as processors without a fused multiply-add must.
struct Unfused : Float {
  DTRANS_INLINE static F32 accumulate(F32 sums, F32 weights, F32 operand) {
    return sums + operand * weights;
  }
};

inline void add_product(const FloatTile& left, const FloatTile& right, FloatTile& sum) {
  const auto* const tile = reinterpret_cast<const std::byte*>(&right);
  multiply_tile<Unfused>(tile, reinterpret_cast<const std::byte*>(&left), 0, kBlock, kBlock,
                         tile + sizeof right,
                         Float::MatmulSink{reinterpret_cast<Lanes<F32>*>(&sum), nullptr});
}

}  // namespace dtrans::cpu::DTRANS_ISA
