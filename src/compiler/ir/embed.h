// Looking a token up in the embedding tables.
#pragma once

#include <span>

#include "compiler/ir/program.h"

namespace dtrans::compiler {

/// Fills the program's width of `residual` with a token's embedding. The host does this for any
/// device that does not take the table's rows as they are.
void embed(const Program& program, Token token, std::size_t position, std::span<float> residual);

/// Subtracts the values' mean from each.
void centre(std::span<float> row);

}  // namespace dtrans::compiler
