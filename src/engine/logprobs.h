// Log-probabilities, with the same bits on every machine.
#pragma once

#include "dtrans/sampling.h"

namespace dtrans::engine {

inline constexpr std::size_t kMostTopLogprobs = 20;

/// The log-probabilities of `chosen`, and of the `top` likeliest tokens.
Logprobs logprobs_of(std::span<const float> logits, Token chosen, std::size_t top);

}  // namespace dtrans::engine
