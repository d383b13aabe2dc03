// Choosing the next token.
#pragma once

#include <span>

#include "dtrans/export.h"
#include "dtrans/types.h"

namespace dtrans {

struct Sampling {
  double temperature = 0;  ///< 0 takes the most likely token.
  std::size_t top_k = 0;   ///< Keeps this many of the most likely tokens; 0 keeps all.
  double top_p = 1;        ///< Then keeps the fewest whose probabilities reach this; at least one.
  std::uint64_t seed = 0;
};

/// Draws the token for `position`. The result depends on the arguments alone, on every machine.
DTRANS_API Token sample(std::span<const float> logits, const Sampling& sampling,
                        std::size_t position);

}  // namespace dtrans
