// Rounding to a few bits with error feedback: the weights still to be rounded make up for the
// errors of those before them, as far as their inputs move together. This is GPTQ (Frantar et al.
// 2022), in the form that needs no inverse (Chee et al. 2023).
#pragma once

#include "compiler/quantiser/moments.h"

namespace dtrans::quantiser {

/// 64 outputs' weights: a tile for each block of inputs, with a row for each input.
using BandTiles = std::vector<FloatTile>;

/// What a weight may be rounded to.
struct Grid {
  std::size_t bits = 4;   ///< From 4 to 7.
  bool is_coded = false;  ///< Then the levels are those of compiler::kCodebook.
};

struct RoundedBand {
  BandTiles levels;       ///< Whole numbers: from -8 to 7, for 4 bits.
  FloatTile::Row steps;   ///< What one level is worth, for each output.
  FloatTile::Row loss{};  ///< The square of the error that `round_band` minimises.
};

/// Minimises |R (weights - steps * levels)| for each output, where R is `factor`, by trying
/// so many sizes of step, at most three.
RoundedBand round_band(const BandTiles& weights, const Triangles& factor,
                       cpu::AddProduct add_product, Grid grid = {}, std::size_t trials = 3);

}  // namespace dtrans::quantiser
