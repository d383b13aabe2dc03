// Compiles grammars to matchers, with xgrammar.
#pragma once

#include <functional>

#include "engine/vocabulary.h"

namespace dtrans::grammar {

/// Any number of threads may call one at once.
using Compiler = std::function<std::unique_ptr<engine::Matcher>(const engine::Grammar&)>;

/// `spellings` has each token's bytes, and is empty for a token that may never be part of a reply.
Compiler make_compiler(std::vector<std::string> spellings);

}  // namespace dtrans::grammar
