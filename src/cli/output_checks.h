// Holds every command's outputs to the rule in base/support/output.h, before any work is done.
#pragma once

#include "cli/arguments.h"

namespace dtrans::cli {

/// Throws if one is an input, is named twice, or cannot be written. If one is standard output, the
/// command's own result moves to standard error.
void check_outputs(const Arguments& arguments);

}  // namespace dtrans::cli
