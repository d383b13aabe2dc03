// Vectors of DTRANS_VECTOR_BYTES, on the compiler's own vector types. See target.h.
#pragma once

namespace dtrans::cpu::DTRANS_ISA {

using numerics::kBlock;

using F32 = float __attribute__((vector_size(DTRANS_VECTOR_BYTES)));
using I32 = std::int32_t __attribute__((vector_size(DTRANS_VECTOR_BYTES)));
using U32 = std::uint32_t __attribute__((vector_size(DTRANS_VECTOR_BYTES)));

inline constexpr std::size_t kLanes = DTRANS_VECTOR_BYTES / 4;
inline constexpr std::size_t kBlockVectors = kBlock / kLanes;

/// 64 values, in registers if there are enough.
template <class Vector>
using Lanes = std::array<Vector, kBlockVectors>;

/// How many rows, by how many vectors of outputs, are summed in registers at once.
struct RegisterTile {
  std::size_t rows;
  std::size_t vectors;
};

// What an instruction set supplies, beside its RegisterTiles, two flags and kFreeRows.

/// Adds to each lane the dot product of its four weight bytes and its four operand bytes. The
/// weights are as stored if kKeepsWeightOffset, and otherwise signed.
DTRANS_INLINE I32 dot4(I32 sums, I32 weights, I32 operands);
DTRANS_INLINE F32 multiply_add(F32 left, F32 right, F32 sum);
DTRANS_INLINE F32 load_f16(const std::byte* halves);
DTRANS_INLINE I32 look_up(const numerics::Table& table, I32 index);
/// Replaces each byte of `codes`, which must be below 16, by that entry of `table`.
DTRANS_INLINE U32 look_up_bytes(const void* table, U32 codes);
/// One byte into each lane.
DTRANS_INLINE I32 load_bytes(const std::int8_t* bytes);
/// Each lane, which must fit, into one byte.
DTRANS_INLINE I32 pack_bytes(I32 first, I32 second, I32 third, I32 fourth);

template <class To, class From>
DTRANS_INLINE To as(From from) {
  return __builtin_bit_cast(To, from);
}

template <class T>
DTRANS_INLINE T load(const void* address) {
  T value;
  __builtin_memcpy(&value, address, sizeof value);
  return value;
}

template <class T>
DTRANS_INLINE void store(void* address, const T& value) {
  __builtin_memcpy(address, &value, sizeof value);
}

template <class Vector, class Scalar, std::size_t... kIndices>
DTRANS_INLINE Vector repeat(Scalar value, std::index_sequence<kIndices...> /*lanes*/) {
  return Vector{(static_cast<void>(kIndices), value)...};
}
DTRANS_INLINE I32 splat(std::int32_t value) {
  return repeat<I32>(value, std::make_index_sequence<kLanes>());
}
DTRANS_INLINE F32 splat(float value) {
  return repeat<F32>(value, std::make_index_sequence<kLanes>());
}

DTRANS_INLINE F32 to_float(I32 values) { return __builtin_convertvector(values, F32); }
DTRANS_INLINE I32 truncate(F32 values) { return __builtin_convertvector(values, I32); }

template <class Vector>
DTRANS_INLINE Vector max(Vector left, Vector right) {
  return left > right ? left : right;
}

template <class Vector>
DTRANS_INLINE Vector min(Vector left, Vector right) {
  return left < right ? left : right;
}

/// Floats without their signs, as integers that order the same way.
DTRANS_INLINE I32 magnitude_bits(F32 values) { return as<I32>(values) & 0x7FFFFFFF; }

template <std::size_t... kIndices>
DTRANS_INLINE I32 lane_numbers(std::index_sequence<kIndices...> /*lanes*/) {
  return I32{static_cast<std::int32_t>(kIndices)...};
}
DTRANS_INLINE I32 lane_numbers() { return lane_numbers(std::make_index_sequence<kLanes>()); }

/// Lane `i` of the result is lane `(i * kTimes & kKeep) ^ kFlip` of the two vectors, end to end.
template <std::size_t kTimes, std::size_t kKeep, std::size_t kFlip, class Vector,
          std::size_t... kIndices>
DTRANS_INLINE Vector shuffle(Vector first, Vector second,
                             std::index_sequence<kIndices...> /*lanes*/) {
  return __builtin_shufflevector(first, second, ((kIndices * kTimes & kKeep) ^ kFlip)...);
}

/// Exchanges each lane with the one `kStride` away.
template <std::size_t kStride, class Vector>
DTRANS_INLINE Vector swap_lanes(Vector values) {
  return shuffle<1, kLanes - 1, kStride>(values, values, std::make_index_sequence<kLanes>());
}

/// Copies the even (0) or the odd (1) lane of each pair over the other.
template <std::size_t kWhich>
DTRANS_INLINE F32 spread_in_pairs(F32 values) {
  return shuffle<1, kLanes - 2, kWhich>(values, values, std::make_index_sequence<kLanes>());
}

/// The even (0) or the odd (1) lanes of two vectors.
template <std::size_t kWhich>
DTRANS_INLINE F32 every_other(F32 first, F32 second) {
  return shuffle<2, 2 * kLanes - 1, kWhich>(first, second, std::make_index_sequence<kLanes>());
}

/// Leaves the maximum in every lane.
template <std::size_t kStride = kLanes / 2, class Vector>
DTRANS_INLINE Vector max_of_lanes(Vector values) {
  values = max(values, swap_lanes<kStride>(values));
  if constexpr (kStride > 1) return max_of_lanes<kStride / 2>(values);
  return values;
}

/// Leaves the sum in every lane.
template <std::size_t kStride = kLanes / 2, class Vector>
DTRANS_INLINE Vector sum_of_lanes(Vector values) {
  values += swap_lanes<kStride>(values);
  if constexpr (kStride > 1) return sum_of_lanes<kStride / 2>(values);
  return values;
}

template <class Vector>
DTRANS_INLINE Vector max_of(const Lanes<Vector>& block) {
  Vector result = block[0];
  for (std::size_t v = 1; v < kBlockVectors; ++v) result = max(result, block[v]);
  return max_of_lanes(result);
}

template <class Vector>
DTRANS_INLINE Vector sum_of(const Lanes<Vector>& block) {
  Vector result = block[0];
  for (std::size_t v = 1; v < kBlockVectors; ++v) result += block[v];
  return sum_of_lanes(result);
}

DTRANS_INLINE Lanes<F32> load_block(const float* values) {
  Lanes<F32> block;
  for (std::size_t v = 0; v < kBlockVectors; ++v) block[v] = load<F32>(values + v * kLanes);
  return block;
}

DTRANS_INLINE void store_block(void* values, const Lanes<F32>& block) {
  for (std::size_t v = 0; v < kBlockVectors; ++v)
    store(static_cast<float*>(values) + v * kLanes, block[v]);
}

DTRANS_INLINE I32 look_up_each_lane(const numerics::Table& table, I32 index) {
  I32 entries{};
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    entries[lane] = table[static_cast<std::size_t>(index[lane])];
  }
  return entries;
}

}  // namespace dtrans::cpu::DTRANS_ISA
