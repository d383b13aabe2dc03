// The primitives that avx2.cpp and avx_vnni.cpp share. See target.h.
#pragma once

namespace dtrans::cpu::DTRANS_ISA {

DTRANS_INLINE F32 multiply_add(F32 left, F32 right, F32 sum) {
  return _mm256_fmadd_ps(left, right, sum);
}

DTRANS_INLINE F32 load_f16(const std::byte* halves) {
  return _mm256_cvtph_ps(load<__m128i>(halves));
}

// A tree of permutes and blends. Gathers are slow on most processors, and QEMU 7 gets some wrong.
template <int kBits>
DTRANS_INLINE __m256 select_entry(const std::int32_t* entries, I32 index) {
  if constexpr (kBits == 3) {
    return _mm256_permutevar8x32_ps(load<__m256>(entries), as<__m256i>(index));
  } else {
    return _mm256_blendv_ps(select_entry<kBits - 1>(entries, index),
                            select_entry<kBits - 1>(entries + (1 << (kBits - 1)), index),
                            as<__m256>(as<U32>(index) << (32 - kBits)));
  }
}

DTRANS_INLINE I32 look_up(const numerics::Table& table, I32 index) {
  return as<I32>(select_entry<numerics::kIndexBits>(table.data(), index));
}

DTRANS_INLINE U32 look_up_bytes(const void* table, U32 codes) {
  return as<U32>(
      _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load<__m128i>(table)), as<__m256i>(codes)));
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

}  // namespace dtrans::cpu::DTRANS_ISA
