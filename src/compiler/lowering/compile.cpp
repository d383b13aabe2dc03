#include "compiler/lowering/compile.h"

#include "base/support/fail.h"
#include "base/support/match.h"
#include "base/support/thread_pool.h"
#include "compiler/lowering/convert.h"
#include "compiler/lowering/embedding.h"
#include "compiler/lowering/gather.h"
#include "compiler/lowering/qk_norm.h"
#include "compiler/lowering/rope.h"

namespace dtrans::compiler {

Program compile(const model::Model& model, DType dtype, std::size_t context, std::size_t threads,
                const Monitor& monitor) {
  Plan planned = plan_with_roles(model.spec, dtype, context);
  Program& program = planned.program;
  program.data = Pages(program.data_bytes, "the model");

  const std::string task = fmt::format("converting to {}", name_of(dtype));
  ThreadPool pool(threads);
  for (std::size_t index = 0; index < program.operations.size(); ++index) {
    throw_if_cancelled(monitor);
    const Operation& operation = program.operations[index];
    const Role role = planned.roles[index];
    match(
        operation.kind,
        [&](const Matmul& it) {
          report(monitor, {task, it.scales.offset, program.data_bytes});
          convert(gather(model, dtype, operation, role, pool), program, it, pool);
        },
        [&](const HeadNorm& it) {
          write_qk_gains(model, operation.layer.value_or(0), it, program);
        },
        [](const Attention& /*no constants*/) {});
  }
  throw_if_cancelled(monitor);
  write_embedding(model, program, pool);
  for (std::size_t table = 0; table < program.rope_tables.size(); ++table) {
    write_rope_table(model, model.spec.layers[planned.rope_layers[table]].attention,
                     program.rope_tables[table], program);
  }
  report(monitor, {task, program.data_bytes, program.data_bytes});
  return std::move(program);
}

}  // namespace dtrans::compiler
