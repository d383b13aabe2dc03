// The steps of `vector` and `route`, which work on floats in every dtype.
#pragma once

#include <span>

#include "base/numerics/block.h"

namespace dtrans::numerics {

inline constexpr float kLeastInput = 0x1p-50F;

/// Makes 0 of NaN, and of what is below kLeastInput.
DTRANS_ANYWHERE constexpr float flushed(float x) {
  return x >= kLeastInput || x <= -kLeastInput ? x : 0;
}

/// Also saturates. A product of two such values, and a sum of such products, is never subnormal or
/// infinite.
DTRANS_ANYWHERE constexpr float limited(float x) {
  return std::min(std::max(flushed(x), -kLargestInput), +kLargestInput);
}

inline constexpr std::size_t kMostExperts = 1024;
inline constexpr std::size_t kMostChosen = kBlock / 2;

/// A row's routes fill a block: the chosen experts' numbers, and from kMostChosen on their weights.
using Routes = std::array<float, kBlock>;

/// An expert's share of the softmax, before the division. Scores are base-2 logarithms. The floor
/// keeps its products with a matmul's scales normal.
DTRANS_ANYWHERE constexpr float route_power(float score, float maximum,
                                            const Exp2Series& series = kExp2Series) {
  return score - maximum < -20 ? 0 : exp2(score - maximum, series);
}

/// Chooses the largest scores, of equal ones the first. The softmax is over the chosen, summed from
/// the largest down, if `renormalises`; otherwise over all, summed in their order. The integer
/// types divide by the table of reciprocals.
Routes route(std::span<const float> scores, std::size_t chosen, bool renormalises, bool is_integer);

}  // namespace dtrans::numerics
