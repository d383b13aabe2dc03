// Drawing a token from what a device gave. `dtrans::sample` is in the public dtrans/sampling.h.
#pragma once

#include "dtrans/sampling.h"
#include "engine/device.h"
#include "engine/top_logits.h"

namespace dtrans::engine {

void require_valid(const Sampling& sampling);

/// How many of the largest logits settle the draw.
std::size_t candidates_for(const Sampling& sampling, std::size_t vocabulary);

/// The token that `dtrans::sample` draws from all the logits.
Token sample(const RowLogits& logits, std::size_t vocabulary, const Sampling& sampling,
             std::size_t position);

}  // namespace dtrans::engine
