#include "compiler/quantiser/feedback.h"

#include <algorithm>
#include <cmath>

#include "base/numerics/elementary.h"

namespace dtrans::quantiser {
namespace {

using numerics::kBlock;
using Row = FloatTile::Row;

// Steps to try for each width, in units of an output's root mean square. Rotated weights are nearly
// Gaussian, for which the smallest is best; feedback and uneven blocks widen them.
constexpr auto kSteps = std::to_array<std::array<float, 3>>({{0.34F, 0.42F, 0.55F},
                                                             {0.19F, 0.235F, 0.3F},
                                                             {0.105F, 0.13F, 0.165F},
                                                             {0.057F, 0.07F, 0.09F}});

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
                 FloatTile& levels, float largest, RoundedBand& trial) {
  const Row steps = trial.steps;
  for (std::size_t input = kBlock; input-- > 0;) {
    Row due = owed.rows[input];
    for (std::size_t later = input + 1; later < kBlock; ++later) {
      const float factor = diagonal.rows[input][later];
      for (std::size_t i = 0; i < kBlock; ++i) due[i] += factor * owed.rows[later][i];
    }
    const float pivot = diagonal.rows[input][input];
    for (std::size_t i = 0; i < kBlock; ++i) {
      const float wanted = (weights.rows[input][i] + due[i] / pivot) / steps[i];
      const float within = std::min(std::max(wanted, -largest - 1), largest);
      const float level = (within + numerics::kRoundingShift) - numerics::kRoundingShift;
      const float missed = (wanted - level) * steps[i] * pivot;
      levels.rows[input][i] = level;
      owed.rows[input][i] = weights.rows[input][i] - level * steps[i];
      trial.loss[i] += missed * missed;
    }
  }
}

RoundedBand try_steps(const Band& weights, const Row& steps, std::size_t bits,
                      const Triangles& factor, cpu::AddProduct add_product) {
  const auto largest = static_cast<float>((1 << (bits - 1)) - 1);
  RoundedBand trial{Band(weights.size()), steps};
  Band errors(weights.size());
  for (std::size_t block = weights.size(); block-- > 0;) {
    for (std::size_t later = block + 1; later < factor.end_of(block); ++later)
      add_product(factor.at(block, later), errors[later], errors[block]);
    round_block(weights[block], factor.at(block, block), errors[block], trial.levels[block],
                largest, trial);
  }
  return trial;
}

void keep_better(const RoundedBand& trial, RoundedBand& best) {
  for (std::size_t block = 0; block < best.levels.size(); ++block) {
    for (std::size_t input = 0; input < kBlock; ++input) {
      const Row& offered = trial.levels[block].rows[input];
      Row& kept = best.levels[block].rows[input];
      for (std::size_t i = 0; i < kBlock; ++i)
        kept[i] = trial.loss[i] < best.loss[i] ? offered[i] : kept[i];
    }
  }
  for (std::size_t i = 0; i < kBlock; ++i) {
    if (trial.loss[i] < best.loss[i]) best.steps[i] = trial.steps[i];
    best.loss[i] = std::min(best.loss[i], trial.loss[i]);
  }
}

}  // namespace

RoundedBand round_band(const Band& weights, const Triangles& factor, cpu::AddProduct add_product,
                       std::size_t bits, std::size_t trials) {
  const Row sizes = root_mean_squares(weights);
  const auto attempt = [&](float share) {
    Row steps = sizes;
    for (float& step : steps) step *= share;
    return try_steps(weights, steps, bits, factor, add_product);
  };
  const std::span shares = std::span(kSteps.at(bits - 4)).subspan(trials == 1 ? 1 : 0, trials);
  RoundedBand best = attempt(shares.front());
  for (const float share : shares.subspan(1)) keep_better(attempt(share), best);
  return best;
}

}  // namespace dtrans::quantiser
