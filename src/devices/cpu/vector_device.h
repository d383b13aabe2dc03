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

namespace dtrans::cpu {

class VectorDevice final : public engine::Device {
 public:
  VectorDevice(const compiler::Program& program, const KernelSet& kernels, std::size_t threads,
               std::size_t slots, const File* cache);

  [[nodiscard]] std::size_t pass_rows() const override { return kPassRows; }
  engine::Logits step(std::span<const engine::Row> rows, const Monitor& monitor) override;
  engine::Logits trace(std::span<const engine::Row> rows, const Monitor& monitor,
                       const engine::Observer& shown) override;

 private:
  static constexpr std::size_t kPassRows = 2 * kTaskRows;

  /// A row of floats for each row of a pass.
  struct Activations {
    Activations(std::size_t rows, std::size_t width);
    [[nodiscard]] float* row(std::size_t index) const { return pages.at<float>() + index * stride; }

    std::size_t stride;
    Pages pages;
  };

  /// Neighbouring rows of one slot.
  struct Run {
    std::size_t first;
    std::size_t count;
  };

  engine::Logits forward(std::span<const engine::Row> rows, const Monitor& monitor,
                         const engine::Observer& shown);
  void show(std::size_t operation, const engine::Observer& shown) const;
  void run_linear(const compiler::Linear& linear);
  void append(std::size_t layer);
  void attend(std::size_t layer);
  void keep_rows_that_want_logits();
  void find_runs();
  [[nodiscard]] const Activations& source_of(const compiler::Linear& linear) const;
  [[nodiscard]] const Activations& result_of(const compiler::Linear& linear) const;

  const compiler::Program& program_;
  const KernelSet& kernels_;
  const AttendKernels& attention_;
  KvCache cache_;
  Activations residual_;
  Activations qkv_;
  Activations passed_;  // The attended values, or the feed-forward's hidden ones.
  Activations logits_;
  Pages operands_;
  std::vector<BlockTerm> terms_;
  std::vector<float> row_scales_;
  std::vector<engine::Row> rows_;
  std::vector<Run> runs_;
  ThreadPool pool_;
};

}  // namespace dtrans::cpu
