// AVX-512 with VNNI.
#include <immintrin.h>

#include "devices/cpu/kernels/target.h"

#define DTRANS_ISA avx512
#define DTRANS_VECTOR_BYTES 64
DTRANS_BEGIN_TARGET("avx2,fma,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")
#include "devices/cpu/kernels/vectors.h"

namespace dtrans::cpu::avx512 {

constexpr RegisterTile kInt8Registers{6, 4};
constexpr RegisterTile kF32Registers{6, 4};
constexpr std::size_t kFreeRows = 8;
constexpr bool kKeepsWeightOffset = true;
// Zen 5 follows a stream by itself, and hints cost it a twentieth.
constexpr bool kPrefetchesStreams = false;

// Assembly, because GCC copies the accumulator around each use of the intrinsic.
DTRANS_INLINE I32 dot4(I32 sums, I32 weights, I32 operands) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(weights), "v"(operands));
  return sums;
}

DTRANS_INLINE F32 multiply_add(F32 left, F32 right, F32 sum) {
  return _mm512_fmadd_ps(left, right, sum);
}

DTRANS_INLINE F32 load_f16(const std::byte* halves) {
  return _mm512_maskz_cvtph_ps(0xFFFF, load<__m256i>(halves));
}

DTRANS_INLINE I32 look_up(const numerics::Table& table, I32 index) {
  const auto lanes = as<__m512i>(index);
  const __m512i low =
      _mm512_permutex2var_epi32(load<__m512i>(table.data()), lanes, load<__m512i>(&table[16]));
  const __m512i high =
      _mm512_permutex2var_epi32(load<__m512i>(&table[32]), lanes, load<__m512i>(&table[48]));
  return (index & 32) != 0 ? as<I32>(high) : as<I32>(low);
}

DTRANS_INLINE U32 look_up_bytes(const void* table, U32 codes) {
  return as<U32>(_mm512_shuffle_epi8(_mm512_maskz_broadcast_i32x4(0xFFFF, load<__m128i>(table)),
                                     as<__m512i>(codes)));
}

DTRANS_INLINE I32 load_bytes(const std::int8_t* bytes) {
  return as<I32>(_mm512_maskz_cvtepi8_epi32(0xFFFF, load<__m128i>(bytes)));
}

DTRANS_INLINE I32 pack_bytes(I32 first, I32 second, I32 third, I32 fourth) {
  const auto packed =
      as<I32>(_mm512_packs_epi16(_mm512_packs_epi32(as<__m512i>(first), as<__m512i>(second)),
                                 _mm512_packs_epi32(as<__m512i>(third), as<__m512i>(fourth))));
  return __builtin_shufflevector(packed, packed, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11,
                                 15);
}

}  // namespace dtrans::cpu::avx512

#include "devices/cpu/kernels/wide_nibbles.h"

#include "devices/cpu/kernels/kernels.h"

namespace dtrans::cpu::avx512 {

/// With AVX-512 BF16, a product takes a pair of weights and a pair of inputs.
struct BrainHalfPairs : BrainHalf {
  static constexpr DType kOperands = DType::bf16;

  DTRANS_INLINE static F32 load_weights(const std::byte* stored, std::size_t /*part*/) {
    return load<F32>(stored);
  }
  DTRANS_INLINE static F32 accumulate(F32 sums, F32 weights, F32 operand) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(weights), "v"(operand));
    return sums;
  }
  DTRANS_INLINE static void prepare_block(const Lanes<F32>& values, std::byte* operands,
                                          BlockTerm& /*term*/) {
    for (std::size_t v = 0; v < kBlockVectors; ++v) {
      store(operands + v * sizeof(__m256i),
            _mm512_maskz_cvtepi32_epi16(0xFFFF, as<__m512i>(rounded(values[v]) >> 16)));
    }
  }
};

}  // namespace dtrans::cpu::avx512
DTRANS_END_TARGET

const dtrans::cpu::KernelSet dtrans::cpu::kAvx512Kernels = avx512::kKernels;
constinit const dtrans::cpu::KernelSet dtrans::cpu::kAvx512Bf16Kernels = [] {
  using Pairs = avx512::BrainHalfPairs;
  KernelSet kernels = avx512::kKernels;
  kernels.matmul[static_cast<std::size_t>(DType::bf16)] = {avx512::prepare<Pairs>,
                                                           avx512::matmul<Pairs>};
  return kernels;
}();
