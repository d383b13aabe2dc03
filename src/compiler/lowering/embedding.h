// Writes the embedding tables.
#pragma once

#include "base/support/thread_pool.h"
#include "compiler/ir/program.h"
#include "formats/model/model.h"

namespace dtrans::compiler {

void write_embedding(const model::Model& model, Program& program, ThreadPool& pool);

}  // namespace dtrans::compiler
