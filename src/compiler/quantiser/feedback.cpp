#include "compiler/quantiser/feedback.h"

#include <algorithm>
#include <cmath>

#include "base/numerics/elementary.h"
#include "base/numerics/matmul.h"

namespace dtrans::quantiser {
namespace {

using numerics::kBlock;
using Row = FloatTile::Row;

// Steps to try, in units of an output's root mean square. Rotated weights are nearly Gaussian, for
// which a third is best; feedback and uneven blocks widen them.
constexpr std::array kSteps = {0.34F, 0.42F, 0.55F};

struct Trial {
  RoundedBand rounded;
  Row loss{};
};

Row root_mean_squares(const Band& weights) {
  Row squares{};
  for (const FloatTile& tile : weights) {
    for (const Row& row : tile.rows) {
      for (std::size_t output = 0; output < kBlock; ++output)
        squares[output] += row[output] * row[output];
    }
  }
  // The weights are whole numbers, so the floor concerns only a row of zeros.
  for (float& square : squares)
    square = std::sqrt(std::max(square, 1.0F) / static_cast<float>(weights.size() * kBlock));
  return squares;
}

// `owed` is R times the errors of the later blocks. Returns this block's errors in its place.
void round_block(const FloatTile& weights, const FloatTile& diagonal, FloatTile& owed,
                 FloatTile& levels, Trial& trial) {
  const Row steps = trial.rounded.steps;
  for (std::size_t input = kBlock; input-- > 0;) {
    Row due = owed.rows[input];
    for (std::size_t later = input + 1; later < kBlock; ++later) {
      const float factor = diagonal.rows[input][later];
      for (std::size_t i = 0; i < kBlock; ++i) due[i] += factor * owed.rows[later][i];
    }
    const float pivot = diagonal.rows[input][input];
    for (std::size_t i = 0; i < kBlock; ++i) {
      const float wanted = (weights.rows[input][i] + due[i] / pivot) / steps[i];
      const float within =
          std::min<float>(std::max<float>(wanted, numerics::kLeastInt4), numerics::kLargestInt4);
      const float level = (within + numerics::kRoundingShift) - numerics::kRoundingShift;
      const float missed = (wanted - level) * steps[i] * pivot;
      levels.rows[input][i] = level;
      owed.rows[input][i] = weights.rows[input][i] - level * steps[i];
      trial.loss[i] += missed * missed;
    }
  }
}

Trial try_steps(const Band& weights, const Row& steps, const Triangles& factor,
                cpu::AddProduct add_product) {
  Trial trial{{Band(weights.size()), steps}};
  Band errors(weights.size());
  for (std::size_t block = weights.size(); block-- > 0;) {
    for (std::size_t later = block + 1; later < factor.end_of(block); ++later)
      add_product(factor.at(block, later), errors[later], errors[block]);
    round_block(weights[block], factor.at(block, block), errors[block], trial.rounded.levels[block],
                trial);
  }
  return trial;
}

void keep_better(const Trial& trial, Trial& best) {
  for (std::size_t block = 0; block < best.rounded.levels.size(); ++block) {
    for (std::size_t input = 0; input < kBlock; ++input) {
      const Row& offered = trial.rounded.levels[block].rows[input];
      Row& kept = best.rounded.levels[block].rows[input];
      for (std::size_t i = 0; i < kBlock; ++i)
        kept[i] = trial.loss[i] < best.loss[i] ? offered[i] : kept[i];
    }
  }
  for (std::size_t i = 0; i < kBlock; ++i) {
    if (trial.loss[i] < best.loss[i]) best.rounded.steps[i] = trial.rounded.steps[i];
    best.loss[i] = std::min(best.loss[i], trial.loss[i]);
  }
}

}  // namespace

RoundedBand round_band(const Band& weights, const Triangles& factor, cpu::AddProduct add_product) {
  const Row sizes = root_mean_squares(weights);
  const auto attempt = [&](float share) {
    Row steps = sizes;
    for (float& step : steps) step *= share;
    return try_steps(weights, steps, factor, add_product);
  };
  Trial best = attempt(kSteps.front());
  for (const float share : std::span(kSteps).subspan(1)) keep_better(attempt(share), best);
  return std::move(best.rounded);
}

}  // namespace dtrans::quantiser
