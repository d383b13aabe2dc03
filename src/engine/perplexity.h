// How well a model predicts a text.
#pragma once

#include <span>

#include "dtrans/session.h"
#include "engine/sequence.h"

namespace dtrans::engine {

Perplexity perplexity(Sequence& sequence, std::span<const Token> tokens,
                      const PerplexityOptions& options);

}  // namespace dtrans::engine
