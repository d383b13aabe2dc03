#include "devices/cpu/matmul_runner.h"

#include <algorithm>

#include "base/numerics/vector.h"
#include "base/support/counting.h"
#include "compiler/ir/layout.h"

namespace dtrans::cpu {

// One more cache line keeps the rows from all falling into the same cache sets.
Activations::Activations(std::size_t rows, std::size_t width)
    : stride(width + kLineFloats), pages(rows * stride * sizeof(float), "the activations") {}

MatmulRunner::MatmulRunner(const compiler::Program& program, const KernelSet& kernels,
                           std::size_t most_rows)
    : program_(program),
      kernels_(kernels),
      operands_(most_rows * program.widest_matmul_input() * sizeof(float), "the activations"),
      terms_(most_rows * program.widest_matmul_input() / numerics::kBlock) {}

void MatmulRunner::run(const compiler::Operation& operation, std::span<const engine::Row> rows,
                       std::span<const Activations> buffers, ThreadPool& pool) {
  const compiler::Matmul& matmul = *operation.matmul();
  const MatmulKernels& kernels = matmul.bands.empty()
                                     ? kernels_.matmul.at(static_cast<std::size_t>(program_.dtype))
                                     : kernels_.mixed;
  list_rows(operation, rows, buffers);
  list_works(matmul);
  pool.for_each(to_prepare_.size(), [&](std::size_t task) {
    const auto [work, first, count] = to_prepare_[task];
    for (std::size_t row = first; row < first + count; ++row) kernels.prepare(works_[work], row);
  });
  if (const compiler::Matmul* const next = matmul_after(operation); next != nullptr) {
    pool.expect({program_.at<std::byte>(next->weights), next->weights.bytes},
                next->outputs / numerics::kBlock);
  }
  const std::size_t bands = matmul.own_outputs() / numerics::kBlock;
  pool.for_each(to_multiply_.size() * bands, [&](std::size_t task) {
    const auto [work, first, count] = to_multiply_[task / bands];
    kernels.multiply(works_[work], task % bands, first, count);
  });
}

// Null if there is none, or if only the routes will tell which of its weights are needed.
const compiler::Matmul* MatmulRunner::matmul_after(const compiler::Operation& operation) const {
  for (const compiler::Operation& later :
       std::span(&operation + 1, &program_.operations.back() + 1)) {
    if (const compiler::Matmul* const it = later.matmul()) return it->experts ? nullptr : it;
  }
  return nullptr;
}

void MatmulRunner::list_rows(const compiler::Operation& operation,
                             std::span<const engine::Row> rows,
                             std::span<const Activations> buffers) {
  const compiler::Matmul& matmul = *operation.matmul();
  rows_.clear();
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const MatmulRow plain{buffers[operation.source].row(row), buffers[operation.result].row(row),
                          rows[row].position};
    if (!matmul.experts) {
      rows_.push_back(plain);
      continue;
    }
    const float* const routes = buffers[matmul.experts->routes].row(row);
    for (std::size_t rank = 0; rank < matmul.experts->chosen; ++rank) {
      MatmulRow& it = rows_.emplace_back(plain);
      it.expert = static_cast<std::size_t>(routes[rank]);
      it.result += rank * matmul.own_results();
      if (!matmul.experts->is_down) continue;
      it.source += rank * matmul.inputs;
      it.scale = routes[numerics::kMostChosen + rank];
    }
  }
  if (matmul.experts) std::ranges::sort(rows_, {}, &MatmulRow::expert);
}

void MatmulRunner::list_works(const compiler::Matmul& matmul) {
  constexpr std::size_t kRowsToPrepareAtOnce = 8;
  const auto share_out = [&](std::size_t rows, std::size_t each, std::vector<Share>& shares) {
    for (std::size_t first = 0; first < rows; first += each)
      shares.push_back({works_.size(), first, std::min(each, rows - first)});
  };
  works_.clear();
  to_prepare_.clear();
  to_multiply_.clear();
  for (std::size_t first = 0; first < rows_.size(); first += works_.back().rows.size()) {
    const std::span rest = std::span(rows_).subspan(first);
    const std::span own(rest.begin(),
                        std::ranges::upper_bound(rest, rest[0].expert, {}, &MatmulRow::expert));
    share_out(own.size(), kRowsToPrepareAtOnce, to_prepare_);
    share_out(own.size(), equal_share(own.size(), kTaskRows), to_multiply_);
    const std::size_t before = first * matmul.inputs;
    works_.push_back({program_, matmul, own, own[0].expert * matmul.own_outputs(),
                      operands_.at<std::byte>(before * sizeof(float)),
                      &terms_[before / numerics::kBlock]});
  }
}

}  // namespace dtrans::cpu
