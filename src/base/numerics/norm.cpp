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

}  // namespace dtrans::numerics
