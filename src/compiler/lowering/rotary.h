// The rotary embedding's table.
#pragma once

#include "compiler/ir/program.h"
#include "formats/model/model.h"

namespace dtrans::compiler {

void write_rotary(const model::Model& model, Program& program);

}  // namespace dtrans::compiler
