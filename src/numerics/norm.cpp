#include "numerics/norm.h"

#include <bit>

#include "numerics/block.h"
#include "numerics/nonlinear.h"

namespace dtrans::numerics {

void SumOfSquares::add(std::uint64_t squares, int exponent) {
  sum_ += static_cast<__uint128_t>(squares) << (2 * (exponent - kLeastNormExponent));
}

float SumOfSquares::norm_factor(const Norm& norm) const {
  const auto high = static_cast<std::uint64_t>(sum_ >> 64);
  const int length = high != 0 ? 128 - std::countl_zero(high)
                               : 64 - std::countl_zero(static_cast<std::uint64_t>(sum_));
  const int dropped = std::max(length - 24, 0);
  const float sum = static_cast<float>(static_cast<std::int32_t>(sum_ >> dropped)) *
                    power_of_two(dropped + 2 * kLeastNormExponent);
  return inverse_root(sum * norm.inverse_width + norm.epsilon);
}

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
