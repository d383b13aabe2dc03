// From Model to Program.
#pragma once

#include "compiler/lowering/plan.h"
#include "formats/model/model.h"

namespace dtrans::compiler {

/// Plans, then converts the weights one operation at a time; int4 is made by
/// the quantiser. The bytes are the same on every machine and for any number of threads.
Program compile(const model::Model& model, DType dtype, std::size_t context, std::size_t threads,
                const Monitor& monitor = {});

}  // namespace dtrans::compiler
