// AVX2 with FMA and F16C.
#include <immintrin.h>

#include "devices/cpu/kernels/target.h"

#define DTRANS_ISA avx2
#define DTRANS_VECTOR_BYTES 32
DTRANS_BEGIN_TARGET("avx2,fma,f16c")
#include "devices/cpu/kernels/vectors.h"

namespace dtrans::cpu::avx2 {

constexpr RegisterTile kInt8Registers{4, 2};
constexpr RegisterTile kInt4Registers{4, 2};
constexpr RegisterTile kF32Registers{6, 2};
constexpr std::size_t kFreeRows = 3;
constexpr bool kKeepsWeightOffset = false;
constexpr bool kPrefetchesStreams = true;

// With the operands' signs moved onto the weights, and all within 127, no pair sum saturates.
DTRANS_INLINE I32 dot4(I32 sums, I32 weights, I32 operands) {
  const auto signs = as<__m256i>(operands);
  const __m256i pairs =
      _mm256_maddubs_epi16(_mm256_abs_epi8(signs), _mm256_sign_epi8(as<__m256i>(weights), signs));
  sums += as<I32>(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
  // Otherwise GCC reorders the unrolled additions, and runs out of registers.
  asm("" : "+x"(sums));
  return sums;
}

// The primitives of wide_nibbles.h, with each sum kept in two halves of 16 bits, which takes half
// the instructions. A half may wrap round on the way, but its final value fits: it is 32 products
// of an int4 weight and an operand.
DTRANS_INLINE std::int32_t start_nibble_sums(I32 terms) {
  terms += swap_lanes<4>(terms);
  terms += swap_lanes<1>(terms);
  return (terms[0] & 0xFFFF) + terms[2] * (1 << 16);
}

DTRANS_INLINE I32 dot_nibbles(I32 sums, I32 weights, I32 operands) {
  sums = as<I32>(_mm256_add_epi16(
      as<__m256i>(sums), _mm256_maddubs_epi16(as<__m256i>(weights), as<__m256i>(operands))));
  asm("" : "+x"(sums));
  return sums;
}

DTRANS_INLINE I32 scale_nibble_sums(I32 sums) {
  return as<I32>(_mm256_madd_epi16(as<__m256i>(sums), _mm256_set1_epi16(numerics::kInt4Step)));
}

}  // namespace dtrans::cpu::avx2

#include "devices/cpu/kernels/avx2_primitives.h"

#include "devices/cpu/kernels/kernels.h"

#include "devices/cpu/kernels/winograd.h"

namespace dtrans::cpu::avx2 {

DTRANS_INLINE I32 dot2(I32 sums, I16 left, I16 right) {
  sums += as<I32>(_mm256_madd_epi16(as<__m256i>(left), as<__m256i>(right)));
  asm("" : "+x"(sums));
  return sums;
}

}  // namespace dtrans::cpu::avx2
DTRANS_END_TARGET

constinit const dtrans::cpu::KernelSet dtrans::cpu::kAvx2Kernels = [] {
  KernelSet kernels = avx2::kKernels;
  kernels.matmul[static_cast<std::size_t>(DType::int8)] = avx2::kInt8WithWinograd;
  return kernels;
}();
