// How well a model predicts a text.
#pragma once

#include <span>

#include "dtrans/session.h"
#include "runtime/sequence.h"

namespace dtrans::runtime {

Perplexity perplexity(Sequence& sequence, std::span<const Token> tokens,
                      const PerplexityOptions& options);

}  // namespace dtrans::runtime
