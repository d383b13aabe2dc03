// The int8 arithmetic's norm. The compiler turns LayerNorm into RMSNorm, and the division is
// deferred past the next matrix, so a norm is one factor for each row.
#pragma once

#include <cstdint>
#include <span>

#include "base/numerics/nonlinear.h"

namespace dtrans::numerics {

/// Values below 2^-24 add nothing to a sum of squares, which keeps it within 128 bits.
inline constexpr int kLeastNormExponent = -24;

struct Norm {
  float inverse_width = 0;  ///< 1 / the row's width, without its padding.
  float epsilon = 0;

  bool operator==(const Norm&) const = default;
};

/// Exact, so blocks may be added in any order.
class SumOfSquares {
 public:
  /// `squares` is summed over a block aligned to `exponent`.
  DTRANS_ANYWHERE void add(std::uint64_t squares, int exponent) {
    sum_ += static_cast<__uint128_t>(squares) << (2 * (exponent - kLeastNormExponent));
  }
  DTRANS_ANYWHERE void operator+=(const SumOfSquares& other) { sum_ += other.sum_; }

  /// 1 / sqrt(mean + epsilon).
  [[nodiscard]] DTRANS_ANYWHERE float norm_factor(const Norm& norm,
                                                  const Table& roots = kInverseRoot) const {
    const auto high = static_cast<std::uint64_t>(sum_ >> 64);
    const int length =
        high != 0 ? 64 + bit_length(high) : bit_length(static_cast<std::uint64_t>(sum_));
    const int dropped = std::max(length - 24, 0);
    const float sum = static_cast<float>(static_cast<std::int32_t>(sum_ >> dropped)) *
                      power_of_two(dropped + 2 * kLeastNormExponent);
    return inverse_root(sum * norm.inverse_width + norm.epsilon, roots);
  }

 private:
  __uint128_t sum_ = 0;  // In units of 2^(2 * kLeastNormExponent).
};

float norm_factor(std::span<const float> row, const Norm& norm);

}  // namespace dtrans::numerics
