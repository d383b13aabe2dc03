// From a program's operation to its kernels' arguments.
#pragma once

#include "devices/cuda/image.h"
#include "devices/cuda/memory.h"

namespace dtrans::cuda {

/// What decides a step's kernels and their shapes.
struct StepShape {
  int rows = 0;
  int wanted = 0;  ///< The rows that want logits.
  bool rows_share_slots = false;

  auto operator<=>(const StepShape&) const = default;
};

/// Throws, naming the operation, if there is one that the kernels cannot run.
void require_kernels(const compiler::Program& program);

struct OperationQueue {
  /// Queues the kernels of the operation at `index`.
  void add(std::size_t index) const;

  const compiler::Program& program;
  const Image& image;
  const Sizes& sizes;
  const Memory& memory;
  Launch launch;
  StepShape shape;
};

}  // namespace dtrans::cuda
