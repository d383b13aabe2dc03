#include "compiler/lowering/compile.h"

#include "base/support/fail.h"
#include "base/support/thread_pool.h"
#include "compiler/lowering/balance.h"
#include "compiler/lowering/constants.h"
#include "compiler/lowering/convert.h"
#include "compiler/lowering/embedding.h"
#include "compiler/lowering/gather.h"
#include "compiler/lowering/rope.h"

namespace dtrans::compiler {

Program compile(const model::Model& model, DType dtype, std::size_t context, std::size_t threads,
                const Monitor& monitor) {
  Plan planned = plan_with_roles(model.spec, dtype, context);
  Program& program = planned.program;
  program.data = Pages(program.data_bytes, "the model");

  const std::string task = fmt::format("converting to {}", name_of(dtype));
  ThreadPool pool(threads);
  model::Model own = model;
  std::size_t balanced = 0;
  for (std::size_t index = 0; index < program.operations.size(); ++index) {
    throw_if_cancelled(monitor);
    const Operation& operation = program.operations[index];
    const Role role = planned.roles[index];
    // Only one layer's balanced matrices are in memory at a time.
    if (role == Role::qkv && is_integer(dtype)) {
      own.layers[balanced] = model.layers[balanced];
      balanced = operation.layer.value_or(0);
      own.layers[balanced] = with_balanced_keys(model, balanced, pool);
    }
    if (const Matmul* const matmul = operation.matmul()) {
      report(monitor, {task, matmul->scales.offset, program.data_bytes});
      convert(gather(own, dtype, operation, role, pool), program, *matmul, pool);
    } else {
      write_constants(own, operation, role, program);
    }
  }
  throw_if_cancelled(monitor);
  write_embedding(model, program, pool);
  for (std::size_t table = 0; table < program.rope_tables.size(); ++table) {
    write_rope_table(model.spec.layers[planned.rope_layers[table]].attention,
                     program.rope_tables[table], program);
  }
  report(monitor, {task, program.data_bytes, program.data_bytes});
  return std::move(program);
}

}  // namespace dtrans::compiler
