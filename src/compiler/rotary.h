// The rotary embedding's table.
#pragma once

#include "compiler/program.h"
#include "model/shape.h"

namespace dtrans::compiler {

void write_rotary(const model::Shape& shape, Program& program);

}  // namespace dtrans::compiler
