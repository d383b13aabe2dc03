// What a model's matrices are really multiplied by, learnt from text that the model writes itself.
#pragma once

#include <map>

#include "compiler/ir/program.h"
#include "compiler/quantiser/moments.h"

namespace dtrans::quantiser {

/// No sequence is longer, so any context from this up gives the same result.
inline constexpr std::size_t kLongestSample = 1024;

/// Samples about `tokens` from an int8 program. Returns the moments of every matmul's
/// inputs, by its index.
std::map<std::size_t, Triangles> calibrate(const compiler::Program& int8, std::size_t tokens,
                                           Kernels kernels, ThreadPool& pool,
                                           const Monitor& monitor);

}  // namespace dtrans::quantiser
