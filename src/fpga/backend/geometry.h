// Which programs the core can run. A Program may be any list of operations. The core passes each
// result straight to the next operation, and has one set of norm constants, one RoPE table and one
// layout for the KV cache.
#pragma once

#include "compiler/ir/program.h"

namespace dtrans::backend {

/// What all the layers have in common.
struct Geometry {
  std::size_t heads = 0;
  std::size_t kv_heads = 0;
  std::size_t head_size = 0;
  std::size_t hidden = 0;  ///< The widest feed-forward.
  numerics::Norm norm;
  bool has_rope = false;
};

/// Throws, naming the first operation that the core cannot run.
Geometry geometry_of(const compiler::Program& program);

/// Whether the operation after this one is attention, which takes its queries, keys and values.
bool feeds_attention(const compiler::Program& program, std::size_t operation);

}  // namespace dtrans::backend
