// AVX2 with the int8 dot product, as Intel's cores without AVX-512 have it. Its floats are AVX2's.
#include <immintrin.h>

#include "devices/cpu/kernels/target.h"

#define DTRANS_ISA avx_vnni
#define DTRANS_VECTOR_BYTES 32
DTRANS_BEGIN_TARGET("avx2,fma,f16c")
#include "devices/cpu/kernels/vectors.h"

namespace dtrans::cpu::avx_vnni {

constexpr RegisterTile kInt8Registers{6, 2};
constexpr RegisterTile kF32Registers{6, 2};
constexpr std::size_t kFreeRows = 5;
constexpr bool kKeepsWeightOffset = true;
constexpr bool kPrefetchesStreams = true;

// Without {vex}, the assembler would choose AVX-512's encoding.
DTRANS_INLINE I32 dot4(I32 sums, I32 weights, I32 operands) {
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(weights), "x"(operands));
  return sums;
}

}  // namespace dtrans::cpu::avx_vnni

#include "devices/cpu/kernels/avx2_primitives.h"
#include "devices/cpu/kernels/wide_nibbles.h"

#include "devices/cpu/kernels/kernels.h"
DTRANS_END_TARGET

const dtrans::cpu::KernelSet& dtrans::cpu::avx_vnni_kernels() {
  static const KernelSet kernels = [] {
    KernelSet all = kAvx2Kernels;
    constexpr auto kInt8 = static_cast<std::size_t>(DType::int8);
    constexpr auto kInt4 = static_cast<std::size_t>(DType::int4);
    all.matmul[kInt8] = {avx_vnni::prepare<avx_vnni::Int8>, avx_vnni::matmul<avx_vnni::Int8>};
    all.matmul[kInt4] = {avx_vnni::prepare<avx_vnni::Int4>, avx_vnni::matmul<avx_vnni::Int4>};
    all.mixed = {avx_vnni::prepare<avx_vnni::Int8>, avx_vnni::matmul<avx_vnni::MixedWidths>};
    all.integers.attend = avx_vnni::attend<avx_vnni::Int8Attention>;
    all.free_rows = avx_vnni::kFreeRows;
    return all;
  }();
  return kernels;
}
