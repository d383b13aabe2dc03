// How much each band's rounding to four bits would change what the model predicts.
//
// Rounding gives each band's error in its own outputs. What such an error does to the logits
// differs a hundredfold between matrices, so it is measured: one matrix at a time gets its error,
// and the model reads a little text.
#pragma once

#include "compiler/quantiser/calibration.h"

namespace dtrans::quantiser {

/// For each band of each matmul, by its index: a KL divergence.
using Losses = std::map<std::size_t, std::vector<double>>;

/// `calibration` holds the moments' factors. The weights of `int8` change meanwhile, and are put
/// back.
Losses measure_losses(const compiler::Program& int8, const Calibration& calibration,
                      Kernels kernels, const Workers& workers, const Monitor& monitor);

}  // namespace dtrans::quantiser
