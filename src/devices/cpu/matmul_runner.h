// Cuts a `matmul` into tasks. With experts, it first sorts the rows by the expert that they go to,
// so that each expert's weights are read once, and only if some row has chosen it.
#pragma once

#include <vector>

#include "base/support/pages.h"
#include "base/support/thread_pool.h"
#include "devices/cpu/kernel_set.h"

namespace dtrans::cpu {

/// One of the program's buffers: [rows, width].
struct Activations {
  Activations(std::size_t rows, std::size_t width);
  [[nodiscard]] float* row(std::size_t index) const { return pages.at<float>() + index * stride; }

  std::size_t stride;
  Pages pages;
};

class MatmulRunner {
 public:
  MatmulRunner(const compiler::Program& program, const KernelSet& kernels, std::size_t most_rows);

  void run(const compiler::Operation& operation, std::span<const engine::Row> rows,
           std::span<const Activations> buffers, ThreadPool& pool);

 private:
  /// Some rows of one of `works_`.
  struct Share {
    std::size_t work;
    std::size_t first;
    std::size_t count;
  };

  [[nodiscard]] const compiler::Matmul* matmul_after(const compiler::Operation& operation) const;
  void list_rows(const compiler::Operation& operation, std::span<const engine::Row> rows,
                 std::span<const Activations> buffers);
  void list_works(const compiler::Matmul& matmul);

  const compiler::Program& program_;
  const KernelSet& kernels_;
  Pages operands_;  // With room for floats. The kernels may use less.
  std::vector<BlockTerm> terms_;
  std::vector<MatmulRow> rows_;    // Each once for each of its experts.
  std::vector<MatmulWork> works_;  // One for each expert that has rows.
  std::vector<Share> to_prepare_;
  std::vector<Share> to_multiply_;
};

}  // namespace dtrans::cpu
