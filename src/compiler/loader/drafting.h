// From a session's options to its drafter, which may mean loading another model.
#pragma once

#include "compiler/ir/program.h"
#include "dtrans/session.h"
#include "engine/drafter.h"

namespace dtrans::loader {

/// For an engine of `target` with so many slots. Throws if the options are not valid.
engine::Drafting open_drafting(const compiler::Program& target, const SessionOptions& options,
                               std::size_t slots);

}  // namespace dtrans::loader
