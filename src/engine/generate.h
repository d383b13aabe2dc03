// The generation loop: feed, sample, stop.
#pragma once

#include <functional>
#include <span>

#include "dtrans/session.h"
#include "engine/sequence.h"

namespace dtrans::engine {

/// Leaves `Generation::text` empty: `on_token` hears each token, and returns false to stop.
Generation generate(Sequence& sequence, std::span<const Token> prompt, std::span<const Token> eos,
                    const GenerateOptions& options, const std::function<bool(Token)>& on_token);

}  // namespace dtrans::engine
