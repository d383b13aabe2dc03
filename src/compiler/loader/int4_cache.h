// int4 takes a while to make, so it is made once for each checkpoint.
#pragma once

#include "compiler/ir/program.h"
#include "dtrans/model.h"
#include "formats/model/model.h"

namespace dtrans::loader {

/// A cache that is damaged or cannot be written costs only time, and a notice.
compiler::Program cached_int4(const model::Model& model, const LoadOptions& options,
                              std::span<const Token> calibration);

}  // namespace dtrans::loader
