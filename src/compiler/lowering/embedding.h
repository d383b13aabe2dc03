// The embedding tables: writing them, and looking a token up, which the host does for any device.
#pragma once

#include <span>

#include "base/support/thread_pool.h"
#include "compiler/ir/program.h"
#include "formats/model/model.h"

namespace dtrans::compiler {

void write_embedding(const model::Model& model, Program& program, ThreadPool& pool);

/// Fills the program's width of `residual`.
void embed(const Program& program, Token token, std::size_t position, std::span<float> residual);

}  // namespace dtrans::compiler
