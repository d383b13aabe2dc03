// tokenizer.json's `normalizer`: rewriting text before it is split.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/support/json.h"

namespace dtrans::tokenizer {

using Rewrite = std::function<std::string(std::string)>;

std::vector<Rewrite> read_normalizer(const Json& normalizer);

/// A `Replace` step, which decoders have too.
Rewrite read_replace(const Json& step);

std::string rewritten(const std::vector<Rewrite>& rewrites, std::string text);

}  // namespace dtrans::tokenizer
