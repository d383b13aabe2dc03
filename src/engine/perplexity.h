// How well a model predicts a text.
#pragma once

#include <span>

#include "dtrans/session.h"
#include "engine/sequence.h"

namespace dtrans::engine {

/// `against` and `bos` take the place of `options.against` and `options.starts_with_bos`.
Perplexity perplexity(Sequence& sequence, std::span<const Token> tokens,
                      const PerplexityOptions& options, Sequence* against = nullptr,
                      std::optional<Token> bos = {});

}  // namespace dtrans::engine
