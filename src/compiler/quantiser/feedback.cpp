#include "compiler/quantiser/feedback.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/numerics/elementary.h"
#include "compiler/ir/codebook.h"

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

Row root_mean_squares(const BandTiles& weights) {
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

constexpr float kCodebookStep = 14;  // The size of an even step, in the codebook's units.

Row nearest(Row wanted, Grid grid) {
  using compiler::kCodebook;
  if (!grid.is_coded) {
    const auto largest = static_cast<float>((1 << (grid.bits - 1)) - 1);
    for (float& it : wanted) {
      it = (std::min(std::max(it, -largest - 1), largest) + numerics::kRoundingShift) -
           numerics::kRoundingShift;
    }
    return wanted;
  }
  Row levels;
  levels.fill(kCodebook.front());
  for (std::size_t code = 1; code < kCodebook.size(); ++code) {
    const float level = kCodebook.at(code);
    const float middle = (level + static_cast<float>(kCodebook.at(code - 1))) / 2;
    for (std::size_t i = 0; i < kBlock; ++i) levels[i] = wanted[i] > middle ? level : levels[i];
  }
  return levels;
}

// `owed` is R times the errors of the later blocks. Returns this block's errors in its place.
void round_block(const FloatTile& weights, const FloatTile& diagonal, FloatTile& owed,
                 FloatTile& levels, Grid grid, RoundedBand& trial) {
  const Row steps = trial.steps;
  for (std::size_t input = kBlock; input-- > 0;) {
    Row due = owed.rows[input];
    for (std::size_t later = input + 1; later < kBlock; ++later) {
      const float factor = diagonal.rows[input][later];
      for (std::size_t i = 0; i < kBlock; ++i) due[i] += factor * owed.rows[later][i];
    }
    const float pivot = diagonal.rows[input][input];
    Row wanted;
    for (std::size_t i = 0; i < kBlock; ++i)
      wanted[i] = (weights.rows[input][i] + due[i] / pivot) / steps[i];
    levels.rows[input] = nearest(wanted, grid);
    for (std::size_t i = 0; i < kBlock; ++i) {
      const float level = levels.rows[input][i];
      const float missed = (wanted[i] - level) * steps[i] * pivot;
      owed.rows[input][i] = weights.rows[input][i] - level * steps[i];
      trial.loss[i] += missed * missed;
    }
  }
}

// A loss only grows, so a trial is given up once every output's has reached its `best`.
RoundedBand try_steps(const BandTiles& weights, const Row& steps, Grid grid,
                      const Triangles& factor, cpu::AddProduct add_product, const Row& best) {
  RoundedBand trial{BandTiles(weights.size()), steps};
  BandTiles errors(weights.size());
  for (std::size_t block = weights.size(); block-- > 0;) {
    for (std::size_t later = block + 1; later < factor.end_of(block); ++later)
      add_product(factor.at(block, later), errors[later], errors[block]);
    round_block(weights[block], factor.at(block, block), errors[block], trial.levels[block], grid,
                trial);
    if (std::ranges::equal(trial.loss, best, std::greater_equal())) break;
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

RoundedBand round_band(const BandTiles& weights, const Triangles& factor,
                       cpu::AddProduct add_product, Grid grid, std::size_t trials) {
  const Row sizes = root_mean_squares(weights);
  const auto attempt = [&](float share, const Row& best) {
    Row steps = sizes;
    for (float& step : steps) step *= grid.is_coded ? share / kCodebookStep : share;
    return try_steps(weights, steps, grid, factor, add_product, best);
  };
  const std::span shares = std::span(kSteps.at(grid.bits - 4)).subspan(trials == 1 ? 1 : 0, trials);
  Row unbounded;
  unbounded.fill(std::numeric_limits<float>::infinity());
  RoundedBand best = attempt(shares.front(), unbounded);
  for (const float share : shares.subspan(1)) keep_better(attempt(share, best.loss), best);
  return best;
}

}  // namespace dtrans::quantiser
