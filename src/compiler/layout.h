// How a matrix lies in memory: one layout for every instruction set, used in place.
//
// A matrix is cut into tiles of 64 outputs by 64 inputs, and a band of 64 outputs is one run of
// tiles. A tile is a series of steps of 256 bytes; a step holds four bytes for each output, so one
// f32 weight or four int8 ones. The KV cache uses the same tiles.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "dtrans/types.h"
#include "numerics/block.h"

namespace dtrans::compiler {

using numerics::kBlock;

inline constexpr std::size_t kStepBytes = 4 * kBlock;

/// An int8 weight is stored plus 128, since x86's dot product wants one unsigned operand.
inline constexpr int kWeightOffset = 128;

constexpr std::uint8_t to_stored(int weight) {
  return static_cast<std::uint8_t>(weight + kWeightOffset);
}
constexpr std::int8_t from_stored(std::uint8_t stored) {
  return static_cast<std::int8_t>(stored - kWeightOffset);
}

constexpr std::size_t weight_size(DType dtype) { return dtype == DType::int8 ? 1 : 4; }

/// Where a weight lies within its band, counted in weights. `output` is below 64.
template <class Weight>
constexpr std::size_t index_in_band(std::size_t output, std::size_t input) {
  constexpr std::size_t kPerStep = 4 / sizeof(Weight);
  return (input / kPerStep * kBlock + output) * kPerStep + input % kPerStep;
}

template <class Weight>
constexpr std::size_t index_in_matrix(std::size_t output, std::size_t input, std::size_t inputs) {
  return output / kBlock * kBlock * inputs + index_in_band<Weight>(output % kBlock, input);
}

template <class Weight>
void place_row(std::span<const Weight> row, std::size_t output, Weight* weights) {
  for (std::size_t input = 0; input < row.size(); input += 4 / sizeof(Weight)) {
    std::memcpy(&weights[index_in_matrix<Weight>(output, input, row.size())], &row[input], 4);
  }
}

}  // namespace dtrans::compiler
