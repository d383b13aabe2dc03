// RoPE's cosines and sines, for every position.
#pragma once

#include "compiler/ir/program.h"
#include "formats/model/spec.h"

namespace dtrans::compiler {

void write_rope_table(const model::AttentionSpec& attention, const RopeTable& table,
                      Program& program);

}  // namespace dtrans::compiler
