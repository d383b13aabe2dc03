// Drawing a token from what a device gave. `dtrans::sample` is in the public dtrans/sampling.h.
#pragma once

#include "dtrans/sampling.h"
#include "engine/device.h"
#include "engine/top_logits.h"

namespace dtrans::engine {

void require_valid(const Sampling& sampling);

/// A penalty can make any token the likeliest, so the draw then needs all the logits.
inline bool has_penalties(const Sampling& it) {
  return it.repetition_penalty != 1 || it.presence_penalty != 0 || it.frequency_penalty != 0;
}

/// Without penalties: how many of the largest logits settle the draw.
std::size_t candidates_for(const Sampling& sampling, std::size_t vocabulary);

/// The token that `dtrans::sample` draws from all the logits.
Token sample(const RowLogits& logits, std::size_t vocabulary, const Sampling& sampling,
             std::size_t position);

}  // namespace dtrans::engine
