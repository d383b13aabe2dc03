// base/numerics/block.h on vectors, bit for bit. See target.h.
#pragma once

namespace dtrans::cpu::DTRANS_ISA {

struct VectorBlock {
  Lanes<I32> values;
  int exponent;
};

/// For values below 2^30, and shifts that are not negative.
DTRANS_INLINE I32 round_shift(I32 values, I32 shifts) {
  return (((values + values) >> min(shifts, splat(numerics::kLongestShift))) + 1) >> 1;
}

DTRANS_INLINE I32 round_shift(I32 values, int shift) {
  shift = std::min(shift, numerics::kLongestShift);
  return (values + static_cast<std::int32_t>(1U << shift >> 1)) >> shift;
}

DTRANS_INLINE VectorBlock align(Lanes<F32> block, int least_exponent) {
  Lanes<I32> magnitudes;
  for (std::size_t v = 0; v < kBlockVectors; ++v) magnitudes[v] = magnitude_bits(block[v]);
  std::int32_t largest = max_of(magnitudes)[0];
  if (largest > std::bit_cast<std::int32_t>(numerics::kLargestInput)) [[unlikely]] {
    largest = std::bit_cast<std::int32_t>(numerics::kLargestInput);
    for (std::size_t v = 0; v < kBlockVectors; ++v) {
      block[v] =
          max(min(block[v], splat(numerics::kLargestInput)), splat(-numerics::kLargestInput));
    }
  }
  VectorBlock wide;
  wide.exponent = std::max((largest >> 23) - 127 + 1 - numerics::kAlignedBits, least_exponent);
  const float factor = numerics::power_of_two(-wide.exponent);
  for (std::size_t v = 0; v < kBlockVectors; ++v) wide.values[v] = truncate(block[v] * factor);
  return wide;
}

template <std::size_t kStride = 1>
DTRANS_INLINE void rotate(Lanes<I32>& block) {
  DTRANS_UNROLL
  for (std::size_t v = 0; v < kBlockVectors; ++v) {
    if constexpr (kStride < kLanes) {
      const I32 partner = swap_lanes<kStride>(block[v]);
      block[v] = (lane_numbers() & static_cast<int>(kStride)) != 0 ? partner - block[v]
                                                                   : partner + block[v];
    } else if ((v & kStride / kLanes) == 0) {
      I32& partner = block[v + kStride / kLanes];
      const I32 sum = block[v] + partner;
      partner = block[v] - partner;
      block[v] = sum;
    }
  }
  if constexpr (2 * kStride < kBlock) rotate<2 * kStride>(block);
}

DTRANS_INLINE void narrow(VectorBlock& block) {
  Lanes<I32> magnitudes;
  for (std::size_t v = 0; v < kBlockVectors; ++v)
    magnitudes[v] = max(block.values[v], -block.values[v]);
  const auto largest = static_cast<std::uint32_t>(max_of(magnitudes)[0]);
  const int shift = std::max(32 - std::countl_zero(largest) - numerics::kOperandBits, 0);
  block.exponent += shift;
  for (std::size_t v = 0; v < kBlockVectors; ++v) {
    block.values[v] =
        max(min(round_shift(block.values[v], shift), splat(numerics::kLargestOperand)),
            splat(-numerics::kLargestOperand));
  }
}

DTRANS_INLINE VectorBlock quantise(const Lanes<F32>& values, numerics::Rotation rotation) {
  VectorBlock block = align(values, numerics::kLeastExponent);
  if (rotation == numerics::Rotation::hadamard) rotate(block.values);
  narrow(block);
  return block;
}

DTRANS_INLINE void store_bytes(void* bytes, const Lanes<I32>& block) {
  for (std::size_t v = 0; v < kBlockVectors; v += 4) {
    store(static_cast<std::byte*>(bytes) + v * kLanes,
          pack_bytes(block[v], block[v + 1], block[v + 2], block[v + 3]));
  }
}

/// What a dot product with these operands must start from, to undo the weights' offset.
DTRANS_INLINE std::int32_t offset_correction(const Lanes<I32>& operands) {
  return kKeepsWeightOffset ? -compiler::kWeightOffset * sum_of(operands)[0] : 0;
}

DTRANS_INLINE I32 interpolate(const numerics::Table& segments, I32 argument) {
  constexpr int kBits = numerics::kFractionBits;
  const I32 entry = look_up(segments, argument >> kBits);
  const I32 fraction = argument & ((1 << kBits) - 1);
  return (entry & 0xFFFF) + (((entry >> 16) * fraction + (1 << (kBits - 1))) >> kBits);
}

}  // namespace dtrans::cpu::DTRANS_ISA
