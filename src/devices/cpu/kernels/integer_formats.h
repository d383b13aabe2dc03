// What `matmul` does in int8 and int4: base/numerics/matmul.h, norm.h and nonlinear.h on vectors.
// See target.h.
#pragma once

namespace dtrans::cpu::DTRANS_ISA {

struct Int8 {
  using Arithmetic = Int8;
  using Sum = I32;
  static constexpr DType kDType = DType::int8;
  static constexpr DType kOperands = DType::int8;
  static constexpr RegisterTile kRegisters = kInt8Registers;

  DTRANS_INLINE static I32 load_weights(const std::byte* stored, std::size_t /*part*/) {
    const auto weights = load<U32>(stored);
    return as<I32>(kKeepsWeightOffset ? weights : weights ^ 0x80808080U);
  }
  DTRANS_INLINE static I32 load_operand(const std::byte* four) {
    return splat(load<std::int32_t>(four));
  }
  DTRANS_INLINE static I32 accumulate(I32 sums, I32 weights, I32 operand) {
    return dot4(sums, weights, operand);
  }

  /// Adds one block's products to the rows' sums.
  struct MatmulSink {
    Lanes<I32>* sums;
    const BlockTerm* terms;

    [[nodiscard]] DTRANS_INLINE I32 start(std::size_t row) const {
      return splat(terms[row].start + terms[row].rounding);
    }
    template <std::size_t kCount>
    DTRANS_INLINE void take(std::size_t row, std::size_t first,
                            const std::array<I32, kCount>& products) const {
      const int shift = terms[row].shift;
      DTRANS_UNROLL
      for (std::size_t v = 0; v < kCount; ++v) sums[row][first + v] += products[v] >> shift;
    }
  };

  DTRANS_INLINE static F32 as_float(I32 sums) { return to_float(sums); }

  static float norm_factor(const float* row, std::size_t blocks, const numerics::Norm& norm) {
    numerics::SumOfSquares sum;
    for (std::size_t block = 0; block < blocks; ++block) {
      const VectorBlock wide =
          align(load_block(row + block * kBlock), numerics::kLeastNormExponent);
      Lanes<I32> high;
      Lanes<I32> low;
      for (std::size_t v = 0; v < kBlockVectors; ++v) {
        const I32 square = wide.values[v] * wide.values[v];
        high[v] = square >> 16;
        low[v] = square & 0xFFFF;
      }
      sum.add((static_cast<std::uint64_t>(sum_of(high)[0]) << 16) +
                  static_cast<std::uint64_t>(sum_of(low)[0]),
              wide.exponent);
    }
    return sum.norm_factor(norm);
  }

  /// Until `settle_row`, a term's shift holds its block's exponent.
  DTRANS_INLINE static void prepare_block(const Lanes<F32>& values, std::byte* operands,
                                          BlockTerm& term) {
    const VectorBlock block = quantise(values, numerics::Rotation::hadamard);
    store_bytes(operands, block.values);
    term = {offset_correction(block.values), block.exponent, 0};
  }

  /// Returns the scale that the row's blocks now share.
  static float settle_row(BlockTerm* terms, std::size_t blocks, std::size_t stride) {
    int exponent = numerics::kLeastExponent;
    for (std::size_t block = 0; block < blocks; ++block) {
      exponent = std::max(exponent, terms[block * stride].shift);
    }
    for (std::size_t block = 0; block < blocks; ++block) {
      BlockTerm& term = terms[block * stride];
      term.shift = std::min(exponent - term.shift, numerics::kLongestShift);
      term.rounding = static_cast<std::int32_t>(1U << term.shift >> 1);
    }
    return numerics::power_of_two(exponent);
  }

  DTRANS_INLINE static F32 sigmoid(const numerics::Activation& activation, F32 x) {
    const F32 argument =
        as<F32>(magnitude_bits(x)) * numerics::power_of_two(16 - activation.range_bits);
    const F32 limit = splat(static_cast<float>(numerics::kLargestArgument));
    const I32 tail = interpolate(activation.tail, truncate(min(argument, limit)));
    return to_float(x < 0 ? tail : (1 << 16) - tail) * 0x1p-16F;
  }
  DTRANS_INLINE static F32 activate(const numerics::Activation& activation, F32 x) {
    return x * sigmoid(activation, x);
  }
  DTRANS_INLINE static F32 erf_gelu(F32 x) { return activate(numerics::kErfGelu, x); }
};

/// Multiplies by the stored halves of bytes, from 0 to 15, and scales the block's sum afterwards.
struct Int4 : Int8 {
  using Arithmetic = Int4;
  static constexpr DType kDType = DType::int4;
  static constexpr RegisterTile kRegisters = kInt4Registers;

  DTRANS_INLINE static I32 load_weights(const std::byte* stored, std::size_t part) {
    return as<I32>(load<U32>(stored) >> 4 * part & 0x0F0F0F0F);
  }
  DTRANS_INLINE static I32 accumulate(I32 sums, I32 weights, I32 operand) {
    return dot_nibbles(sums, weights, operand);
  }

  struct MatmulSink {
    Lanes<I32>* sums;
    const BlockTerm* terms;

    [[nodiscard]] DTRANS_INLINE I32 start(std::size_t row) const { return splat(terms[row].start); }
    template <std::size_t kCount>
    DTRANS_INLINE void take(std::size_t row, std::size_t first,
                            const std::array<I32, kCount>& products) const {
      const I32 shift = splat(terms[row].shift);
      const I32 rounding = splat(terms[row].rounding);
      DTRANS_UNROLL
      for (std::size_t v = 0; v < kCount; ++v)
        sums[row][first + v] += (scale_nibble_sums(products[v]) + rounding) >> shift;
    }
  };

  DTRANS_INLINE static void prepare_block(const Lanes<F32>& values, std::byte* operands,
                                          BlockTerm& term) {
    const VectorBlock block = quantise(values, numerics::Rotation::hadamard);
    store_bytes(operands, block.values);
    I32 lanes = block.values[0];
    for (std::size_t v = 1; v < kBlockVectors; ++v) lanes += block.values[v];
    term = {start_nibble_sums(lanes * numerics::kLeastInt4), block.exponent, 0};
  }
};

}  // namespace dtrans::cpu::DTRANS_ISA
