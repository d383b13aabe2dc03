// How a matrix lies in memory: one layout for every instruction set, used in place.
//
// A matrix is cut into tiles of 64 outputs by 64 inputs, and a band of 64 outputs is one run of
// tiles. A tile is a series of steps; a step holds a few neighbouring inputs' weights for each
// output in turn. The KV cache uses the same tiles.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/numerics/block.h"
#include "dtrans/types.h"

namespace dtrans::compiler {

using numerics::kBlock;

constexpr std::size_t weight_bits(DType dtype) {
  switch (dtype) {
    case DType::int4: return 4;
    case DType::int8: return 8;
    case DType::f32: return 32;
    default: return 16;
  }
}

/// The inputs in a step: as many as fill four bytes. f16 has only one, since processors widen it
/// only from a contiguous run.
constexpr std::size_t step_inputs(DType dtype) {
  return dtype == DType::f16 ? 1 : 32 / weight_bits(dtype);
}

constexpr std::size_t bytes_of(DType dtype, std::size_t weights) {
  return weights * weight_bits(dtype) / 8;
}
constexpr std::size_t step_bytes(DType dtype) {
  return bytes_of(dtype, kBlock * step_inputs(dtype));
}

/// What activations and the KV cache are held in.
constexpr DType operand_dtype(DType dtype) { return is_integer(dtype) ? DType::int8 : DType::f32; }

/// Integer weights are stored plus 128, since x86's dot product wants one unsigned operand.
/// An int4 keeps the top four bits of that.
inline constexpr int kWeightOffset = 128;

constexpr std::uint8_t to_stored(int weight) {
  return static_cast<std::uint8_t>(weight + kWeightOffset);
}
constexpr std::int8_t from_stored(std::uint8_t stored) {
  return static_cast<std::int8_t>(stored - kWeightOffset);
}

/// Where an output's weights start in the step that has `input`, in bytes from their band.
constexpr std::size_t place_in_band(DType dtype, std::size_t output, std::size_t input) {
  return input / step_inputs(dtype) * step_bytes(dtype) +
         output % kBlock * bytes_of(dtype, step_inputs(dtype));
}

/// In int4, a band may have a width of its own, from 4 to 8 bits. Its weights are still the top
/// bits of int8 ones. At 8, its tiles are int8's. Otherwise a tile is int4's, and then a plane for
/// each further bit, from the highest down. A plane is like two steps of int8, in which bit j of
/// each byte is from the weight in that place of step j, or of step 8 + j. Where bands
/// have widths of their own, four bits are not a number but a place in the codebook.
struct Band {
  std::size_t offset = 0;  ///< In bytes, among the matrix's weights.
  std::size_t bits = 0;
};
inline constexpr std::size_t kPlaneBytes = kBlock * kBlock / 8;

/// The bands with these widths, or none if all have 4 bits.
std::vector<Band> bands_for(std::span<const std::uint8_t> widths, std::size_t inputs);

/// The rows of a matrix in that layout. A row's length is the matrix's count of inputs.
/// In int4, a step's four bytes have its first four weights in their low halves.
struct Weights {
  DType dtype;
  std::byte* start;
  std::span<const Band> bands = {};

  /// For the integer types. Weights are written as `to_stored` gives them.
  void write_row(std::size_t output, std::span<const std::uint8_t> row) const;
  void read_row(std::size_t output, std::span<std::int8_t> row) const;

  /// For the float types. The values must be in the type's range.
  void write_row(std::size_t output, std::span<const float> row) const;
  void read_row(std::size_t output, std::span<float> row) const;
};

}  // namespace dtrans::compiler
