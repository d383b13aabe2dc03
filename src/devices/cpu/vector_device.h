// Runs a program on vector kernels: cuts each operation into tasks and hands them to threads.
// No task's result depends on how the work was cut.
#pragma once

#include <vector>

#include "base/support/pages.h"
#include "base/support/thread_pool.h"
#include "compiler/ir/program.h"
#include "devices/cpu/kernel_set.h"
#include "devices/cpu/kv_cache.h"
#include "engine/device.h"
#include "engine/top_logits.h"

namespace dtrans::cpu {

class VectorDevice final : public engine::Device, public engine::PagedKv {
 public:
  VectorDevice(const compiler::Program& program, const KernelSet& kernels, std::size_t threads,
               KvCache cache);

  [[nodiscard]] std::size_t pass_rows() const override { return kPassRows; }

  [[nodiscard]] std::size_t kv_pages() const override { return cache_.table().pages(); }
  void map_page(std::size_t slot, std::size_t block, engine::Page page) override {
    cache_.table().map(slot, block, page);
  }
  void copy_page(engine::Page from, engine::Page to) override { cache_.copy_page(from, to); }

 private:
  static constexpr std::size_t kPassRows = 2 * kTaskRows;

  /// One of the program's buffers: [kPassRows, width].
  struct Activations {
    explicit Activations(std::size_t width);
    [[nodiscard]] float* row(std::size_t index) const { return pages.at<float>() + index * stride; }

    std::size_t stride;
    Pages pages;
  };

  /// Neighbouring rows of one slot.
  struct Run {
    std::size_t first;
    std::size_t count;
  };

  engine::Logits run(std::span<const engine::Row> rows, const Monitor& monitor,
                     const engine::Observer& observer) override;
  void run_matmul(const compiler::Operation& operation, const compiler::Matmul& matmul);
  void run_head_norm(const compiler::Operation& operation, const compiler::HeadNorm& norm);
  void append(const compiler::Operation& operation, const compiler::Attention& attention);
  void attend(const compiler::Operation& operation, const compiler::Attention& attention);
  void keep_rows_that_want_logits();
  void find_runs();
  engine::Logits collect_logits();

  const compiler::Program& program_;
  const KernelSet& kernels_;
  const AttendKernels& attention_;
  KvCache cache_;
  std::vector<Activations> buffers_;
  Pages operands_;
  std::vector<BlockTerm> terms_;
  std::vector<float> row_scales_;
  std::vector<engine::Row> rows_;
  std::vector<Run> runs_;
  std::vector<engine::TopLogits> top_logits_;  // By row.
  ThreadPool pool_;
};

}  // namespace dtrans::cpu
