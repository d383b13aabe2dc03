// The int8 arithmetic of `attend`, for one query. Positions fall into fixed blocks of 64. Any
// lane or thread may compute a block's Partial; they merge in position order.
#pragma once

#include <span>
#include <vector>

#include "base/numerics/block.h"
#include "base/numerics/nonlinear.h"

namespace dtrans::numerics {

/// Scores are base-2 logarithms, since the compiler folds log2(e) into the query.
inline constexpr int kScoreFractionBits = 8;
/// A block's total keeps this many bits below the last bit of its largest power.
inline constexpr int kTotalGuardBits = 8;

/// A query, key or value: one block for each 64 elements of the head.
using Head = std::vector<Block>;

/// What one block of a query and a key adds to their score.
DTRANS_ANYWHERE constexpr std::int32_t score_term(std::int32_t product, int query_exponent,
                                                  int key_exponent) {
  const int shift = kRotationBits - query_exponent - key_exponent;
  return product * (1 << kScoreFractionBits) >> std::min(std::max(shift, 0), +kLongestShift);
}

std::int32_t score(const Head& query, const Head& key);

/// 2^score, as a 7-bit mantissa. The total and the weighted sum use the same rounded mantissa,
/// so its error cancels when one position dominates.
struct Power {
  std::int32_t mantissa;
  int exponent;
};

DTRANS_ANYWHERE constexpr Power power_of(std::int32_t score, const Table& powers = kSoftmaxPowers) {
  const auto index = static_cast<std::size_t>(score >> (kScoreFractionBits - kIndexBits));
  return {powers[index % kTableSize], score >> kScoreFractionBits};
}

/// The softmax of some positions, not yet divided by its total.
struct Partial {
  int maximum = 0;                  ///< The largest of the scores' integer parts.
  std::int32_t total = 0;           ///< The sum of the powers, in units of 2^(maximum - 8).
  std::vector<WideBlock> weighted;  ///< The sum of power times value.
};

/// `keys` and `values` are the visible positions of one block: from 1 to 64.
Partial attend_block(const Head& query, std::span<const Head> keys, std::span<const Head> values);

Partial merge(const Partial& earlier, const Partial& later);

/// What turns a weighted sum with this `exponent` into the result.
DTRANS_ANYWHERE constexpr float attend_scale(int exponent, int maximum, std::int32_t total,
                                             const Table& reciprocals = kReciprocal) {
  return reciprocal(static_cast<float>(total), reciprocals) *
         power_of_two(exponent - maximum + kTotalGuardBits);
}

/// The first position that a query sees. A `window` of 0 hides none.
template <class Integer>
DTRANS_ANYWHERE constexpr Integer window_start(Integer position, Integer window) {
  return window > 0 && position >= window ? position + 1 - window : 0;
}

/// `keys` and `values` start at position 0 and end at the query's own. Those before `first` are
/// hidden, which moves no block.
std::vector<float> attend(const Head& query, std::span<const Head> keys,
                          std::span<const Head> values, std::size_t first = 0);

}  // namespace dtrans::numerics
