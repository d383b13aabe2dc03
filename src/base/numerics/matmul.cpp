#include "base/numerics/matmul.h"

#include "base/numerics/elementary.h"

namespace dtrans::numerics {

MatmulInput matmul_input(std::span<const float> row, std::span<const float> gain,
                         float norm_factor) {
  std::vector<float> gained(row.begin(), row.end());
  for (std::size_t i = 0; i < gain.size(); ++i) gained[i] *= gain[i];

  MatmulInput input;
  for (std::size_t block = 0; block < blocks_in(row.size()); ++block) {
    input.blocks.push_back(quantise(block_of(std::span(gained), block), Rotation::hadamard));
    input.exponent = std::max(input.exponent, input.blocks.back().exponent);
  }
  input.scale = power_of_two(input.exponent) * norm_factor;
  return input;
}

std::int32_t matmul_sum(const MatmulInput& input, std::span<const std::int8_t> weights) {
  std::int32_t sum = 0;
  for (std::size_t index = 0; index < input.blocks.size(); ++index) {
    const Block& block = input.blocks[index];
    sum +=
        round_shift(dot(block.values, block_of(weights, index)), input.exponent - block.exponent);
  }
  return sum;
}

}  // namespace dtrans::numerics
