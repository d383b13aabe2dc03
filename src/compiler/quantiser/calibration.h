// What a model's matrices are really multiplied by, learnt from the user's text or its own.
#pragma once

#include <map>

#include "compiler/ir/program.h"
#include "compiler/quantiser/moments.h"

namespace dtrans::quantiser {

/// No sequence is longer, so any context from this up gives the same result.
inline constexpr std::size_t kLongestSample = 1024;

struct Sample {
  std::size_t tokens = 0;                ///< About how many there are in all.
  std::size_t length = kLongestSample;   ///< The length of each sequence.
  std::span<const Token> own_text = {};  ///< Comes first, and the model writes the rest.
};

struct Calibration {
  std::map<std::size_t, Triangles> moments;  ///< The moments of each matmul's inputs, by its index.
  std::vector<std::vector<Token>> sequences;
};

Calibration calibrate(const compiler::Program& int8, const Sample& sample, Kernels kernels,
                      ThreadPool& pool, const Monitor& monitor);

}  // namespace dtrans::quantiser
