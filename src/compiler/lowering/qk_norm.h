// The gains of QK norm.
#pragma once

#include "compiler/ir/program.h"
#include "formats/model/model.h"

namespace dtrans::compiler {

void write_qk_gains(const model::Model& model, std::size_t layer, const HeadNorm& norm,
                    Program& program);

}  // namespace dtrans::compiler
