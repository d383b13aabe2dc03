#include "compiler/lowering/compile.h"

#include "base/support/fail.h"
#include "base/support/thread_pool.h"
#include "compiler/lowering/convert.h"
#include "compiler/lowering/embedding.h"
#include "compiler/lowering/gather.h"
#include "compiler/lowering/rotary.h"

namespace dtrans::compiler {

Program compile(const model::Model& model, DType dtype, std::size_t context, std::size_t threads,
                const Monitor& monitor) {
  Program program = plan(model.shape, dtype, context);
  program.data = Pages(program.data_bytes, "the model");

  const std::string task = fmt::format("converting to {}", name_of(dtype));
  ThreadPool pool(threads);
  for (const Operation& operation : program.operations) {
    const auto* linear = std::get_if<Linear>(&operation);
    if (linear == nullptr) continue;
    throw_if_cancelled(monitor);
    report(monitor, {task, linear->scales.offset, program.data_bytes});
    convert(gather(model, program, *linear, pool), program, *linear, pool);
  }
  throw_if_cancelled(monitor);
  write_embedding(model, program, pool);
  if (program.rotary.is_present()) write_rotary(model, program);
  report(monitor, {task, program.data_bytes, program.data_bytes});
  return program;
}

}  // namespace dtrans::compiler
