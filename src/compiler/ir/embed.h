// Looking a token up in the embedding tables.
#pragma once

#include <span>

#include "compiler/ir/program.h"

namespace dtrans::compiler {

/// Fills `values`, as wide as the embedding's buffer, with a token's row. The host does this for
/// any device that does not take the table's rows as they are.
void embed(const Program& program, const Embedding& embedding, Token token, std::size_t position,
           std::span<float> values);

/// Subtracts the values' mean from each.
void centre(std::span<float> row);

}  // namespace dtrans::compiler
