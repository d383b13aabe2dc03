// AVX2 with FMA.
#include <immintrin.h>

#include "devices/cpu/kernels/target.h"

#define DTRANS_ISA avx2
#define DTRANS_VECTOR_BYTES 32
DTRANS_BEGIN_TARGET("avx2,fma")
#include "devices/cpu/kernels/vectors.h"

namespace dtrans::cpu::avx2 {

constexpr RegisterTile kInt8Registers{4, 2};
constexpr RegisterTile kF32Registers{6, 2};
constexpr bool kKeepsWeightOffset = false;

// With the operands' signs moved onto the weights, and all within 127, no pair sum saturates.
DTRANS_INLINE I32 dot4(I32 sums, I32 weights, I32 operands) {
  const auto signs = as<__m256i>(operands);
  const __m256i pairs =
      _mm256_maddubs_epi16(_mm256_abs_epi8(signs), _mm256_sign_epi8(as<__m256i>(weights), signs));
  sums += as<I32>(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
  asm("" : "+x"(sums));  // Or GCC reorders the unrolled additions, and runs out of registers.
  return sums;
}

DTRANS_INLINE F32 multiply_add(F32 left, F32 right, F32 sum) {
  return _mm256_fmadd_ps(left, right, sum);
}

DTRANS_INLINE I32 look_up(const numerics::Table& table, I32 index) {
  return as<I32>(_mm256_i32gather_epi32(table.data(), as<__m256i>(index), 4));
}

DTRANS_INLINE I32 load_bytes(const std::int8_t* bytes) {
  return as<I32>(_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(load<std::int64_t>(bytes))));
}

DTRANS_INLINE I32 pack_bytes(I32 first, I32 second, I32 third, I32 fourth) {
  const auto packed =
      as<I32>(_mm256_packs_epi16(_mm256_packs_epi32(as<__m256i>(first), as<__m256i>(second)),
                                 _mm256_packs_epi32(as<__m256i>(third), as<__m256i>(fourth))));
  return __builtin_shufflevector(packed, packed, 0, 4, 1, 5, 2, 6, 3, 7);
}

}  // namespace dtrans::cpu::avx2

#include "devices/cpu/kernels/kernels.h"
DTRANS_END_TARGET

const dtrans::cpu::KernelSet dtrans::cpu::kAvx2Kernels = avx2::kKernels;
