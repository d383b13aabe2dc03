// Writes one `matmul`'s weights, scales, bias and gain in the program's dtype.
#pragma once

#include "base/support/thread_pool.h"
#include "compiler/ir/program.h"
#include "compiler/lowering/gather.h"

namespace dtrans::compiler {

void convert(const Matrix& matrix, Program& program, const Matmul& matmul, ThreadPool& pool);

}  // namespace dtrans::compiler
