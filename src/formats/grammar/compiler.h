// Grammars to matchers, with xgrammar.
#pragma once

#include <functional>

#include "engine/vocabulary.h"

namespace dtrans::grammar {

/// Any number of threads may call one at once.
using Compiler = std::function<std::unique_ptr<engine::Matcher>(const engine::Grammar&)>;

/// For each token, its bytes; or none, if it may never be part of a reply.
Compiler make_compiler(std::vector<std::string> spellings);

}  // namespace dtrans::grammar
