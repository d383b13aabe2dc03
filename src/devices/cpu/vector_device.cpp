#include "devices/cpu/vector_device.h"

#include <algorithm>
#include <array>

#include "base/support/counting.h"
#include "base/support/fail.h"
#include "base/support/match.h"
#include "compiler/ir/layout.h"

namespace dtrans::cpu {
namespace {

using compiler::Attention;
using compiler::HeadNorm;
using compiler::kResidual;
using compiler::Matmul;
using compiler::Operation;
using compiler::Program;
using numerics::kBlock;

constexpr std::size_t kRowsToPrepareAtOnce = 8;
constexpr std::size_t kRowsAhead = 4;
constexpr std::size_t kLineFloats = 16;

// The processor does not foresee a walk down a column of heads, which other cores have written.
void prefetch(const float* values, std::size_t count) {
  for (std::size_t i = 0; i < count; i += kLineFloats) __builtin_prefetch(values + i);
}

}  // namespace

// One more cache line keeps the rows from all falling into the same cache sets.
VectorDevice::Activations::Activations(std::size_t width)
    : stride(width + kLineFloats), pages(kPassRows * stride * sizeof(float), "the activations") {}

VectorDevice::VectorDevice(const Program& program, const KernelSet& kernels, std::size_t threads,
                           KvCache cache)
    : program_(program),
      kernels_(kernels),
      attention_(is_integer(program.dtype) ? kernels.integer_attention : kernels.float_attention),
      cache_(std::move(cache)),
      operands_(compiler::bytes_of(compiler::operand_dtype(program.dtype),
                                   kPassRows * program.widest_matmul_input()),
                "the activations"),
      terms_(kPassRows * program.widest_matmul_input() / kBlock),
      row_scales_(kPassRows),
      top_logits_(kPassRows),
      pool_(threads) {
  for (const compiler::Buffer& buffer : program.buffers) buffers_.emplace_back(buffer.width);
}

engine::Logits VectorDevice::run(std::span<const engine::Row> rows, const Monitor& monitor,
                                 const engine::Observer& observer) {
  const auto show = [&](std::size_t operation, compiler::BufferId buffer, std::size_t count) {
    for (std::size_t row = 0; row < rows_.size(); ++row)
      observer({operation, rows_[row].position, 0, {buffers_[buffer].row(row), count}});
  };
  engine::require_slots(rows, cache_.table().slots());
  rows_.assign(rows.begin(), rows.end());
  find_runs();
  for (std::size_t row = 0; row < rows_.size(); ++row)
    engine::start_row(program_, rows_[row], {buffers_[kResidual].row(row), program_.width()});
  if (observer) show(compiler::kEmbedding, kResidual, program_.width());

  for (std::size_t index = 0; index < program_.operations.size() && !rows_.empty(); ++index) {
    pulse(monitor);
    const Operation& operation = program_.operations[index];
    match(
        operation.kind, [&](const Matmul& it) { run_matmul(operation, it); },
        [&](const HeadNorm& it) { run_head_norm(operation, it); },
        [&](const Attention& it) {
          append(operation, it);
          // After the last append, all that a row still computes goes only into its own logits.
          if (program_.has_head && it.cache + 1 == program_.kv_caches.size())
            keep_rows_that_want_logits();
          attend(operation, it);
        });
    if (observer && !program_.is_head(operation))
      show(index, operation.result, program_.results_of(operation));
  }
  return collect_logits();
}

engine::Logits VectorDevice::collect_logits() {
  engine::Logits logits;
  for (std::size_t row = 0; row < rows_.size(); ++row)
    logits.push_back({{buffers_[program_.output_buffer()].row(row), program_.outputs()}});
  const auto wants_top_k = [](const engine::Row& row) { return row.wants == engine::Wants::top_k; };
  if (!program_.has_head || std::ranges::none_of(rows_, wants_top_k)) return logits;

  pool_.for_each(rows_.size(), [&](std::size_t row) {
    engine::TopLogits& top = top_logits_[row];
    if (wants_top_k(rows_[row]) && engine::select_top(logits[row].values, rows_[row].top_k, top))
      logits[row] = {top.values, top.tokens};
  });
  return logits;
}

void VectorDevice::run_matmul(const Operation& operation, const Matmul& matmul) {
  const Activations& source = buffers_[operation.source];
  const Activations& result = buffers_[operation.result];
  const MatmulWork work{program_,      matmul,
                        rows_,         source.row(0),
                        source.stride, result.row(0),
                        result.stride, operands_.at<std::byte>(),
                        terms_.data(), row_scales_.data()};
  const MatmulKernels& kernels = kernels_.matmul.at(static_cast<std::size_t>(program_.dtype));
  const std::size_t rows = rows_.size();
  pool_.for_each(divide_up(rows, kRowsToPrepareAtOnce), [&](std::size_t task) {
    const std::size_t first = task * kRowsToPrepareAtOnce;
    for (std::size_t row = first; row < std::min(first + kRowsToPrepareAtOnce, rows); ++row) {
      kernels.prepare(work, row);
    }
  });

  const std::size_t tiles = divide_up(rows, kTaskRows);
  const std::size_t tile_rows = divide_up(rows, tiles);
  const std::size_t bands = matmul.outputs / kBlock;
  pool_.for_each(bands * tiles, [&](std::size_t task) {
    const std::size_t first = task / bands * tile_rows;
    kernels.multiply(work, task % bands, first, std::min(tile_rows, rows - first));
  });
}

void VectorDevice::run_head_norm(const Operation& operation, const HeadNorm& norm) {
  const HeadNormKernel kernel =
      is_integer(program_.dtype) ? kernels_.integer_head_norm : kernels_.float_head_norm;
  pool_.for_each(rows_.size(), [&](std::size_t row) {
    kernel(program_, norm, rows_[row].position, buffers_[operation.result].row(row));
  });
}

void VectorDevice::append(const Operation& operation, const Attention& attention) {
  const compiler::KvCache& shape = program_.kv_caches[attention.cache];
  const Activations& qkv = buffers_[operation.source];
  pool_.for_each(shape.kv_heads, [&](std::size_t head) {
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      const float* const key = qkv.row(row) + (attention.heads + head) * shape.head_size;
      const float* const value = key + shape.kv_heads * shape.head_size;
      for (const float* const it : {key, value})
        prefetch(it + kRowsAhead * qkv.stride, shape.head_size);
      attention_.append(cache_.head(rows_[row].slot, attention.cache, head), rows_[row].position,
                        key, value);
    }
  });
}

// The queries of one run that share a KV head (GQA) go together, so that each tile is read once for
// many of them, but in no fewer tasks than there are threads.
void VectorDevice::attend(const Operation& operation, const Attention& attention) {
  if (rows_.empty()) return;
  const compiler::KvCache& shape = program_.kv_caches[attention.cache];
  const Activations& qkv = buffers_[operation.source];
  const Activations& result = buffers_[operation.result];
  const std::size_t group = attention.heads / shape.kv_heads;
  const std::size_t all_queries = rows_.size() * attention.heads;
  const std::size_t task_queries = std::min(divide_up(all_queries, pool_.size()), kTaskQueries);
  std::size_t longest = 0;
  for (const Run& it : runs_) longest = std::max(longest, it.count);
  const std::size_t head_tasks = divide_up(longest * group, task_queries);

  pool_.for_each(runs_.size() * shape.kv_heads * head_tasks, [&](std::size_t task) {
    const Run& own = runs_[task / head_tasks / shape.kv_heads];
    const std::size_t kv_head = task / head_tasks % shape.kv_heads;
    const std::size_t first = task % head_tasks * task_queries;
    std::array<Query, kTaskQueries> queries;
    std::size_t count = 0;
    for (; count < task_queries && first + count < own.count * group; ++count) {
      const std::size_t row = own.first + (first + count) / group;
      const std::size_t offset = (kv_head * group + (first + count) % group) * shape.head_size;
      queries[count] = {qkv.row(row) + offset, result.row(row) + offset, rows_[row].position};
      prefetch(queries[count].values, shape.head_size);
    }
    if (count == 0) return;
    attention_.attend(cache_.head(rows_[own.first].slot, attention.cache, kv_head),
                      {queries.data(), count});
  });
}

void VectorDevice::keep_rows_that_want_logits() {
  std::size_t kept = 0;
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    if (!rows_[row].wants_logits()) continue;
    for (compiler::BufferId id = 0; id < buffers_.size() && kept != row; ++id) {
      if (id != program_.output_buffer())
        std::copy_n(buffers_[id].row(row), program_.buffers[id].width, buffers_[id].row(kept));
    }
    rows_[kept++] = rows_[row];
  }
  rows_.resize(kept);
  find_runs();
}

void VectorDevice::find_runs() {
  runs_.clear();
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    if (row == 0 || rows_[row].slot != rows_[row - 1].slot) runs_.push_back({row, 0});
    ++runs_.back().count;
  }
}

}  // namespace dtrans::cpu
