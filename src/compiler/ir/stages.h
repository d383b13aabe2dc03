// One model's layers, shared out among cards.
#pragma once

#include <vector>

#include "compiler/ir/program.h"

namespace dtrans::compiler {

/// A program for each card, which shares `whole`'s data and numbers its own layers from 0. The
/// largest reads as few bytes as can be, with the head counted. Throws if a card would have no
/// layer.
std::vector<Program> share_out(const Program& whole, std::size_t cards);

}  // namespace dtrans::compiler
