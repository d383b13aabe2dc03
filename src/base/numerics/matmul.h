// The int8 arithmetic of `matmul`: a row of activations times a row of weights.
#pragma once

#include <span>
#include <vector>

#include "base/numerics/block.h"

namespace dtrans::numerics {

/// int4 is this same arithmetic. Its weights are the int8 ones whose low four bits are zero.
inline constexpr int kInt4Step = 16;
inline constexpr int kLeastInt4 = -8;

struct MatmulInput {
  std::vector<Block> blocks;
  int exponent = kLeastExponent;  ///< The largest of the blocks'.
  float scale = 0;                ///< 2^exponent times the norm's factor.
};

/// `gain` is empty and `norm_factor` is 1 where there is no norm.
MatmulInput matmul_input(std::span<const float> row, std::span<const float> gain,
                         float norm_factor);

/// Each block's product is rounded on its own to the row's exponent, and integers add in any
/// order: lanes, threads and warps may share a row out as they like.
std::int32_t matmul_sum(const MatmulInput& input, std::span<const std::int8_t> weights);

/// One output, before its bias.
DTRANS_ANYWHERE constexpr float matmul_output(float sum, float weight_scale, float input_scale) {
  return sum * weight_scale * input_scale;
}

}  // namespace dtrans::numerics
