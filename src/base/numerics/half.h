// The two 16-bit floats. Narrowing rounds to nearest even.
#pragma once

#include <bit>
#include <cstdint>

#include "base/numerics/anywhere.h"

namespace dtrans::numerics {

/// The least magnitude that f16 rounds to infinity; its largest number is 65504.
inline constexpr float kF16Overflow = 65520;

DTRANS_ANYWHERE constexpr float from_bf16(std::uint16_t bits) {
  return std::bit_cast<float>(std::uint32_t{bits} << 16);
}

/// For finite values below 2^127.
DTRANS_ANYWHERE constexpr std::uint16_t to_bf16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return static_cast<std::uint16_t>((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

constexpr float from_f16(std::uint16_t bits) {
  const std::uint32_t magnitude = bits & 0x7FFFU;
  // Subnormals go through an integer, in case the caller's thread treats float ones as zero.
  const std::uint32_t widened =
      magnitude < 0x400    ? std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F)
      : magnitude < 0x7C00 ? (magnitude << 13) + ((127 - 15) << 23)
                           : (magnitude << 13) | 0x7F800000;
  return std::bit_cast<float>(widened | (bits & 0x8000U) << 16);
}

/// For magnitudes below kF16Overflow.
constexpr std::uint16_t to_f16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7FFFFFFF;
  // The last bit of a float near one half is worth 2^-24, as is a subnormal's.
  const std::uint32_t subnormal =
      std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0x7FF;
  const std::uint32_t normal =
      (magnitude - ((127 - 15) << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  const bool is_subnormal = magnitude < std::bit_cast<std::uint32_t>(0x1p-14F);
  return static_cast<std::uint16_t>((is_subnormal ? subnormal : normal) | (bits >> 16 & 0x8000));
}

}  // namespace dtrans::numerics
