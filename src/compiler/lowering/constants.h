// The constants of the operations that have no matrix: gains, scales, taps and rates.
#pragma once

#include "compiler/lowering/plan.h"
#include "formats/model/model.h"

namespace dtrans::compiler {

void write_constants(const model::Model& model, const Operation& operation, Role role,
                     Program& program);

}  // namespace dtrans::compiler
