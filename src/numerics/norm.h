// The int8 arithmetic's norm. The compiler turns LayerNorm into RMSNorm, and the division is
// deferred past the next matrix, so a norm is one factor for each row.
#pragma once

#include <cstdint>
#include <span>

namespace dtrans::numerics {

/// Values below 2^-24 add nothing to a sum of squares, which keeps it within 128 bits.
inline constexpr int kLeastNormExponent = -24;

struct Norm {
  float inverse_width = 0;  ///< Of the model, without padding.
  float epsilon = 0;
};

/// Exact, so blocks may be added in any order.
class SumOfSquares {
 public:
  /// `squares` is summed over a block aligned to `exponent`.
  void add(std::uint64_t squares, int exponent);

  /// 1 / sqrt(mean + epsilon).
  [[nodiscard]] float norm_factor(const Norm& norm) const;

 private:
  __uint128_t sum_ = 0;  // In units of 2^(2 * kLeastNormExponent).
};

float norm_factor(std::span<const float> row, const Norm& norm);

}  // namespace dtrans::numerics
