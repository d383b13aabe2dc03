#include "base/numerics/norm.h"

#include "base/numerics/block.h"

namespace dtrans::numerics {

float norm_factor(std::span<const float> row, const Norm& norm) {
  SumOfSquares sum;
  for (std::size_t block = 0; block < blocks_in(row.size()); ++block) {
    const WideBlock wide = align(block_of(row, block), kLeastNormExponent);
    std::uint64_t squares = 0;
    for (const std::int64_t value : wide.values)
      squares += static_cast<std::uint64_t>(value * value);
    sum.add(squares, wide.exponent);
  }
  return sum.norm_factor(norm);
}

void rms_norm(std::span<float> values, std::span<const float> gain, const Norm& norm,
              NormFactor factor_of) {
  for (float& value : values) value = std::clamp(value, -kLargestInput, kLargestInput);
  const float factor = factor_of(values, norm);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = values[i] * factor * gain[i];
}

}  // namespace dtrans::numerics
