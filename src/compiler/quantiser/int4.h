// From a Model to an int4 Program. It goes by way of int8, whose rounding is 250 times smaller in
// variance, and which can write the calibration text.
#pragma once

#include "compiler/ir/program.h"
#include "formats/model/model.h"

namespace dtrans::quantiser {

/// Raise this with any change to the weights that come out, so that cached models are made again.
inline constexpr int kRevision = 2;

struct Options {
  std::size_t context = 0;
  std::size_t threads = 0;
  /// Tokens of calibration text. With none, each weight is rounded alone.
  std::size_t tokens = 8192;
  Kernels kernels = Kernels::automatic;
  /// If not 0, a ceiling on the mean bits a weight. It doubles `tokens`, which must not be 0.
  double bits = 0;
  std::span<const Token> text = {};  ///< With `bits`: the user's calibration text.
};

/// The bytes are the same on every machine, and for any threads and kernels.
/// The weights are the same for any context.
compiler::Program compile_int4(const model::Model& model, const Options& options,
                               const Monitor& monitor = {});

/// With as many bytes as `bits` allows, though which bands get them depends on the weights.
compiler::Program plan_int4(const model::Spec& spec, std::size_t context, double bits);

}  // namespace dtrans::quantiser
