// The int8 arithmetic of `attend`, for one query. Positions fall into fixed blocks of 64. Any
// lane or thread may compute a block's Partial; they merge in position order.
#pragma once

#include <span>
#include <vector>

#include "numerics/block.h"

namespace dtrans::numerics {

/// Scores are base-2 logarithms, since the compiler folds log2(e) into the query.
inline constexpr int kScoreFractionBits = 8;
/// A block's total keeps this many bits below the last bit of its largest power.
inline constexpr int kTotalGuardBits = 8;

/// A query, key or value: one block for each 64 elements of the head.
using Head = std::vector<Block>;

std::int32_t score(const Head& query, const Head& key);

/// The softmax of some positions, not yet divided by its total.
struct Partial {
  int maximum = 0;                  ///< Of the scores' integer parts.
  std::int32_t total = 0;           ///< Of the powers, in units of 2^(maximum - 8).
  std::vector<WideBlock> weighted;  ///< The sum of power times value.
};

/// `keys` and `values` are the visible positions of one block: from 1 to 64.
Partial attend_block(const Head& query, std::span<const Head> keys, std::span<const Head> values);

Partial merge(const Partial& earlier, const Partial& later);

/// What turns a weighted sum with this `exponent` into the result.
float attend_scale(int exponent, int maximum, std::int32_t total);

/// `keys` and `values` start at position 0 and end at the query's own.
std::vector<float> attend(const Head& query, std::span<const Head> keys,
                          std::span<const Head> values);

}  // namespace dtrans::numerics
