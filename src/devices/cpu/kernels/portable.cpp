// The compiler's generic vectors alone, for any little-endian processor.
#include "devices/cpu/kernels/target.h"

#define DTRANS_ISA portable
#define DTRANS_VECTOR_BYTES 16
#include "devices/cpu/kernels/vectors.h"

namespace dtrans::cpu::portable {

constexpr RegisterTile kInt8Registers{3, 2};
constexpr RegisterTile kF32Registers{4, 2};
constexpr std::size_t kFreeRows = 1;
constexpr bool kKeepsWeightOffset = false;
constexpr bool kPrefetchesStreams = true;

// Two products of operands within 127 fit 16 bits, where every processor multiplies fast.
DTRANS_INLINE I32 dot4(I32 sums, I32 weights, I32 operands) {
  using I16 = std::int16_t __attribute__((vector_size(DTRANS_VECTOR_BYTES)));
  using U16 = std::uint16_t __attribute__((vector_size(DTRANS_VECTOR_BYTES)));
  const I16 even = (as<I16>(as<U16>(weights) << 8) >> 8) * (as<I16>(as<U16>(operands) << 8) >> 8);
  const I16 odd = (as<I16>(weights) >> 8) * (as<I16>(operands) >> 8);
  const auto pairs = as<I32>(even + odd);
  return sums + (pairs >> 16) + (as<I32>(as<U32>(pairs) << 16) >> 16);
}

DTRANS_INLINE F32 multiply_add(F32 left, F32 right, F32 sum) { return left * right + sum; }

DTRANS_INLINE F32 load_f16(const std::byte* halves) {
  using Halves = std::int16_t __attribute__((vector_size(DTRANS_VECTOR_BYTES / 2)));
  const auto bits = as<U32>(__builtin_convertvector(load<Halves>(halves), I32));
  return as<F32>(bits << 13 & 0x8FFFE000) * numerics::power_of_two(127 - 15);
}

DTRANS_INLINE I32 look_up(const numerics::Table& table, I32 index) {
  return look_up_each_lane(table, index);
}

DTRANS_INLINE U32 look_up_bytes(const void* table, U32 codes) {
  auto bytes = as<std::array<std::uint8_t, sizeof codes>>(codes);
  for (std::uint8_t& it : bytes) it = static_cast<const std::uint8_t*>(table)[it];
  return as<U32>(bytes);
}

DTRANS_INLINE I32 load_bytes(const std::int8_t* bytes) {
  return I32{bytes[0], bytes[1], bytes[2], bytes[3]};
}

DTRANS_INLINE std::int32_t pack_lanes(I32 lanes) {
  const I32 bytes = lanes & 0xFF;
  return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | bytes[3] << 24;
}

DTRANS_INLINE I32 pack_bytes(I32 first, I32 second, I32 third, I32 fourth) {
  return I32{pack_lanes(first), pack_lanes(second), pack_lanes(third), pack_lanes(fourth)};
}

}  // namespace dtrans::cpu::portable

#include "devices/cpu/kernels/wide_nibbles.h"

#include "devices/cpu/kernels/kernels.h"

const dtrans::cpu::KernelSet dtrans::cpu::kPortableKernels = portable::kKernels;
