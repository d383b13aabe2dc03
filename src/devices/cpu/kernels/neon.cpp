// Arm NEON with the dot product extension.
#include <arm_neon.h>

#include "devices/cpu/kernels/target.h"

#define DTRANS_ISA neon
#define DTRANS_VECTOR_BYTES 16
#if defined(__clang__)
DTRANS_BEGIN_TARGET("dotprod")
#else
DTRANS_BEGIN_TARGET("arch=armv8.2-a+dotprod")
#endif
#include "devices/cpu/kernels/vectors.h"

namespace dtrans::cpu::neon {

constexpr RegisterTile kInt8Registers{5, 4};
constexpr RegisterTile kF32Registers{5, 4};
constexpr std::size_t kFreeRows = 4;
constexpr bool kKeepsWeightOffset = false;
constexpr bool kPrefetchesStreams = true;

// Assembly, because Clang before 16 declares the intrinsic only under a compiler flag.
DTRANS_INLINE I32 dot4(I32 sums, I32 weights, I32 operands) {
  asm("sdot %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(weights), "w"(operands));
  return sums;
}

DTRANS_INLINE F32 multiply_add(F32 left, F32 right, F32 sum) { return vfmaq_f32(sum, left, right); }

DTRANS_INLINE F32 load_f16(const std::byte* halves) {
  return vcvt_f32_f16(load<float16x4_t>(halves));
}

DTRANS_INLINE I32 look_up(const numerics::Table& table, I32 index) {
  return look_up_each_lane(table, index);
}

DTRANS_INLINE U32 look_up_bytes(const void* table, U32 codes) {
  return as<U32>(vqtbl1q_u8(load<uint8x16_t>(table), as<uint8x16_t>(codes)));
}

DTRANS_INLINE I32 load_bytes(const std::int8_t* bytes) {
  return vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(load<std::uint32_t>(bytes)))));
}

DTRANS_INLINE I32 pack_bytes(I32 first, I32 second, I32 third, I32 fourth) {
  const int16x8_t low = vuzp1q_s16(as<int16x8_t>(first), as<int16x8_t>(second));
  const int16x8_t high = vuzp1q_s16(as<int16x8_t>(third), as<int16x8_t>(fourth));
  return as<I32>(vuzp1q_s8(as<int8x16_t>(low), as<int8x16_t>(high)));
}

}  // namespace dtrans::cpu::neon

#include "devices/cpu/kernels/wide_nibbles.h"

#include "devices/cpu/kernels/kernels.h"
DTRANS_END_TARGET

const dtrans::cpu::KernelSet dtrans::cpu::kNeonKernels = neon::kKernels;
