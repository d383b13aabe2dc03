#include "fpga/backend/geometry.h"

#include <algorithm>

#include "base/support/match.h"
#include "compiler/ir/describe.h"

namespace dtrans::backend {
namespace {

using compiler::Attention;
using compiler::Epilogue;
using compiler::kResidual;
using compiler::Matmul;
using compiler::Operation;
using compiler::Program;

// The first attention and the first norm set what the others must match.
Geometry first_geometry(const Program& program) {
  Geometry geometry{.norm = {}, .has_rope = !program.rope_tables.empty()};
  for (auto operation = program.operations.rbegin(); operation != program.operations.rend();
       ++operation) {
    if (const auto* attention = std::get_if<Attention>(&operation->kind)) {
      geometry.heads = attention->heads;
      geometry.kv_heads = program.kv_caches[attention->cache].kv_heads;
      geometry.head_size = program.kv_caches[attention->cache].head_size;
    }
    const Matmul* const matmul = operation->matmul();
    if (matmul != nullptr && matmul->prologue) geometry.norm = matmul->prologue->constants;
    if (matmul != nullptr &&
        (matmul->epilogue == Epilogue::gelu || matmul->epilogue == Epilogue::swiglu))
      geometry.hidden = std::max(geometry.hidden, matmul->results());
  }
  return geometry;
}

// The core applies a norm's gain as it writes the residual stream, so every reader has a norm.
bool has_runnable_prologue(const Geometry& geometry, const Operation& operation, const Matmul& it) {
  if (!it.prologue) return operation.source != kResidual;
  return operation.source == kResidual && it.prologue->constants == geometry.norm;
}

bool has_runnable_epilogue(const Program& program, const Geometry& geometry, std::size_t index,
                           const Matmul& it) {
  const Operation& operation = program.operations[index];
  const bool is_qkv = feeds_attention(program, index);
  switch (it.epilogue) {
    case Epilogue::none: return is_qkv || program.is_head(operation);
    case Epilogue::rope:
      return is_qkv && it.rope.table == 0 &&
             program.rope_tables[0].head_size == geometry.head_size &&
             it.rope.values == (geometry.heads + geometry.kv_heads) * geometry.head_size;
    case Epilogue::erf_gelu:
    case Epilogue::geglu:
    case Epilogue::soft_cap: return false;
    case Epilogue::gelu:
    case Epilogue::swiglu:
    case Epilogue::add_residual: break;
  }
  return !is_qkv && (it.epilogue == Epilogue::add_residual) == (operation.result == kResidual);
}

bool has_unit_for(const Operation& operation) {
  const Matmul* const matmul = operation.matmul();
  return (matmul != nullptr && !matmul->experts) ||
         std::holds_alternative<Attention>(operation.kind);
}

bool is_runnable(const Program& program, const Geometry& geometry, std::size_t index) {
  const Operation& operation = program.operations[index];
  const Operation* const previous = index > 0 ? &program.operations[index - 1] : nullptr;
  if (operation.source != (previous != nullptr ? previous->result : kResidual)) return false;
  return match(
      operation.kind,
      [&](const Matmul& it) {
        return has_runnable_prologue(geometry, operation, it) &&
               has_runnable_epilogue(program, geometry, index, it);
      },
      [&](const Attention& it) {
        const compiler::KvCache& cache = program.kv_caches[it.cache];
        return previous != nullptr && previous->matmul() != nullptr && it.appends &&
               !program.slides(cache) && it.heads == geometry.heads &&
               cache.kv_heads == geometry.kv_heads && cache.head_size == geometry.head_size &&
               program.results_of(*previous) == program.inputs_of(operation);
      },
      [](const compiler::VectorOp& /*has no unit*/) { return false; },
      [](const compiler::Convolution& /*has no unit*/) { return false; },
      [](const compiler::DeltaRule& /*has no unit*/) { return false; },
      [](const compiler::Route& /*has no unit*/) { return false; });
}

}  // namespace

bool feeds_attention(const Program& program, std::size_t operation) {
  return operation + 1 < program.operations.size() &&
         std::holds_alternative<Attention>(program.operations[operation + 1].kind);
}

Geometry geometry_of(const Program& program) {
  const Geometry geometry = first_geometry(program);
  const auto refuse = [&](const Operation& it) {
    compiler::refuse(program, it, "the accelerator");
  };
  // A kind that the core lacks is the cause to name, though it spoils the matmul before it too.
  for (const Operation& operation : program.operations) {
    if (!has_unit_for(operation)) refuse(operation);
  }
  for (std::size_t index = 0; index < program.operations.size(); ++index) {
    if (!is_runnable(program, geometry, index)) refuse(program.operations[index]);
  }
  return geometry;
}

}  // namespace dtrans::backend
