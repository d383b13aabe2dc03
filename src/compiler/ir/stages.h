// Pipeline parallelism: one model's layers, shared out among cards.
#pragma once

#include <vector>

#include "compiler/ir/program.h"

namespace dtrans::compiler {

/// A stage for each card. It shares `whole`'s data, and has only its own layers' KV caches. If the
/// layers are of one size, the largest stage reads as few bytes as can be, with the head counted.
/// Throws if a card would have no layer.
std::vector<Program> split_into_stages(const Program& whole, std::size_t cards);

/// The pipeline stages of so many cards, each a ring of `tensor_cards`. Throws unless they divide.
std::size_t count_stages(std::size_t cards, std::size_t tensor_cards);

}  // namespace dtrans::compiler
