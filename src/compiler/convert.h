// Writes one `linear`'s weights, scales, bias and gain in the program's dtype.
#pragma once

#include "compiler/gather.h"
#include "compiler/program.h"
#include "support/thread_pool.h"

namespace dtrans::compiler {

void convert(const Matrix& matrix, Program& program, const Linear& linear, ThreadPool& pool);

}  // namespace dtrans::compiler
