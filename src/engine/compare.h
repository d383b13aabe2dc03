// Two devices side by side.
#pragma once

#include <span>

#include "compiler/ir/program.h"
#include "dtrans/verify.h"
#include "engine/sequence.h"

namespace dtrans::engine {

struct Comparison {
  Sequence& tested;
  Sequence& trusted;
  /// As right as `trusted`, and shows every operation for every row. Null if `tested` cannot.
  Sequence* reference;
};

/// All three sequences must be empty.
Verification compare(const compiler::Program& program, const Comparison& devices,
                     std::span<const Token> prompt, std::size_t new_tokens, const Monitor& monitor);

}  // namespace dtrans::engine
