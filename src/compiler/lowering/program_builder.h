// Adds operations to a program, and gives their buffers and constants a place.
#pragma once

#include <string_view>

#include "compiler/lowering/plan.h"

namespace dtrans::compiler {

class ProgramBuilder {
 public:
  ProgramBuilder(const model::Spec& spec, DType dtype, std::size_t context, const Widths& widths);

  [[nodiscard]] Program& program() { return plan_.program; }
  Plan finish() && { return std::move(plan_); }

  /// The layer of the operations that are added next. The head has none.
  void set_layer(std::optional<std::size_t> layer) { layer_ = layer; }

  Region reserve(std::size_t bytes);
  Region reserve_floats(std::size_t count) { return reserve(count * sizeof(float)); }

  /// Layers share buffers by name.
  BufferId buffer(std::string_view name, std::size_t least_width = 0);

  /// Layers that rotate alike share a table.
  std::size_t rope_table(std::size_t layer);

  /// A norm over `count` values, which leaves out their padding.
  RmsNorm rms_norm(std::size_t count, std::size_t gains);

  void add(Role role, BufferId source, BufferId result, const decltype(Operation::kind)& kind);
  /// Gives it its scales, weights and any bias.
  void add_matmul(Role role, BufferId source, BufferId result, Matmul matmul, bool has_bias);

 private:
  const model::Spec& spec_;
  const Widths& widths_;
  std::optional<std::size_t> layer_;
  Plan plan_;
};

}  // namespace dtrans::compiler
