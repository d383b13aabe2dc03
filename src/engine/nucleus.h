// Top-p: the fewest of the likeliest tokens whose powers reach a share of the total.
#pragma once

#include <span>
#include <vector>

#include "engine/softmax.h"

namespace dtrans::engine {

/// The result is in the order of the tokens. If logits are equal, the lower token counts as
/// likelier. `powers` are those of `exponentiate`.
std::vector<SparseValue> nucleus_of(std::span<const float> logits, std::span<const float> powers,
                                    float largest, double temperature, double top_p);

}  // namespace dtrans::engine
