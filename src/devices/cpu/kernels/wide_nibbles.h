// int4's three primitives, for instruction sets on which `dot4` is the fastest product.
// avx2.cpp has its own. See target.h.
#pragma once

namespace dtrans::cpu::DTRANS_ISA {

inline constexpr RegisterTile kInt4Registers = kInt8Registers;

/// What a block's sums start from, if they are to include the sum of `terms`.
/// Lane `i` of those concerns the operands `i` modulo 4.
DTRANS_INLINE std::int32_t start_nibble_sums(I32 terms) { return sum_of_lanes(terms)[0]; }

/// As `dot4`, for weights from 0 to 15 and one block at most.
DTRANS_INLINE I32 dot_nibbles(I32 sums, I32 weights, I32 operands) {
  return dot4(sums, weights, operands);
}

/// The block's sums as plain integers, times the step between two weights.
DTRANS_INLINE I32 scale_nibble_sums(I32 sums) { return sums * numerics::kInt4Step; }

}  // namespace dtrans::cpu::DTRANS_ISA
