#include "devices/cpu/vector_device.h"

#include <algorithm>
#include <array>

#include "base/support/counting.h"
#include "base/support/fail.h"
#include "compiler/ir/layout.h"

namespace dtrans::cpu {
namespace {

using compiler::Finish;
using compiler::Linear;
using compiler::Program;
using numerics::kBlock;

constexpr std::size_t kRowsToPrepareAtOnce = 8;
constexpr std::size_t kRowsAhead = 4;
constexpr std::size_t kLineFloats = 16;

// The processor does not foresee a walk down a column of heads, which other cores have written.
void prefetch(const float* values, std::size_t count) {
  for (std::size_t i = 0; i < count; i += kLineFloats) __builtin_prefetch(values + i);
}

std::size_t widest_passed(const Program& program) {
  return std::max(program.hidden, program.heads * program.head_size);
}

std::size_t widest_input(const Program& program) {
  return std::max(program.width, widest_passed(program));
}

}  // namespace

// One more cache line keeps the rows from all falling into the same cache sets.
VectorDevice::Activations::Activations(std::size_t rows, std::size_t width)
    : stride(width + kLineFloats), pages(rows * stride * sizeof(float), "the activations") {}

VectorDevice::VectorDevice(const Program& program, const KernelSet& kernels, std::size_t threads,
                           std::size_t slots, const File* cache)
    : program_(program),
      kernels_(kernels),
      attention_(is_integer(program.dtype) ? kernels.integer_attention : kernels.float_attention),
      cache_(program, slots, cache),
      residual_(kPassRows, program.width),
      qkv_(kPassRows, (program.heads + 2 * program.kv_heads) * program.head_size),
      passed_(kPassRows, widest_passed(program)),
      logits_(kPassRows, numerics::padded(program.vocabulary)),
      operands_(compiler::bytes_of(compiler::operand_dtype(program.dtype),
                                   kPassRows * widest_input(program)),
                "the activations"),
      terms_(kPassRows * widest_input(program) / kBlock),
      row_scales_(kPassRows),
      pool_(threads) {}

engine::Logits VectorDevice::step(std::span<const engine::Row> rows, const Monitor& monitor) {
  return forward(rows, monitor, nullptr);
}

engine::Logits VectorDevice::trace(std::span<const engine::Row> rows, const Monitor& monitor,
                                   const engine::Observer& shown) {
  return forward(rows, monitor, shown);
}

engine::Logits VectorDevice::forward(std::span<const engine::Row> rows, const Monitor& monitor,
                                     const engine::Observer& shown) {
  engine::require_slots(rows, cache_.slots());
  rows_.assign(rows.begin(), rows.end());
  find_runs();
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    engine::start_row(program_, rows_[row], {residual_.row(row), program_.width});
  }
  if (shown) show(compiler::kEmbedding, shown);
  for (std::size_t index = 0; index < program_.operations.size() && !rows_.empty(); ++index) {
    pulse(monitor);
    const auto* const linear = std::get_if<Linear>(&program_.operations[index]);
    if (linear == nullptr) {
      attend(std::get<compiler::Attend>(program_.operations[index]).layer);
    } else {
      run_linear(*linear);
    }
    if (shown) show(index, shown);
    if (linear == nullptr || linear->finish != Finish::split_heads) continue;
    append(linear->layer);
    // After the last append, all that a row still computes goes only into its own logits.
    if (program_.has_head && linear->layer + 1 == program_.layers) keep_rows_that_want_logits();
  }
  engine::Logits logits;
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    logits.emplace_back((program_.has_head ? logits_ : residual_).row(row), program_.outputs());
  }
  return logits;
}

void VectorDevice::show(std::size_t operation, const engine::Observer& shown) const {
  const Activations* outputs = &residual_;
  std::size_t count = program_.width;
  if (operation != compiler::kEmbedding) {
    const auto* const linear = std::get_if<Linear>(&program_.operations[operation]);
    if (linear != nullptr && linear->finish == Finish::logits) return;
    outputs = linear != nullptr ? &result_of(*linear) : &passed_;
    count = linear != nullptr ? linear->results() : program_.heads * program_.head_size;
  }
  for (std::size_t row = 0; row < rows_.size(); ++row)
    shown({operation, rows_[row].position, 0, {outputs->row(row), count}});
}

const VectorDevice::Activations& VectorDevice::source_of(const Linear& linear) const {
  return linear.has_norm() ? residual_ : passed_;
}

const VectorDevice::Activations& VectorDevice::result_of(const Linear& linear) const {
  switch (linear.finish) {
    case Finish::split_heads: return qkv_;
    case Finish::add_residual: return residual_;
    case Finish::logits: return logits_;
    default: return passed_;
  }
}

void VectorDevice::run_linear(const Linear& linear) {
  const Activations& source = source_of(linear);
  const Activations& result = result_of(linear);
  const LinearWork work{program_,      linear,
                        rows_,         source.row(0),
                        source.stride, result.row(0),
                        result.stride, operands_.at<std::byte>(),
                        terms_.data(), row_scales_.data()};
  const LinearKernels& kernels = kernels_.linear.at(static_cast<std::size_t>(program_.dtype));
  const std::size_t rows = rows_.size();
  pool_.for_each(divide_up(rows, kRowsToPrepareAtOnce), [&](std::size_t task) {
    const std::size_t first = task * kRowsToPrepareAtOnce;
    for (std::size_t row = first; row < std::min(first + kRowsToPrepareAtOnce, rows); ++row) {
      kernels.prepare(work, row);
    }
  });

  const std::size_t tiles = divide_up(rows, kTaskRows);
  const std::size_t tile_rows = divide_up(rows, tiles);
  const std::size_t bands = linear.outputs / kBlock;
  pool_.for_each(bands * tiles, [&](std::size_t task) {
    const std::size_t first = task / bands * tile_rows;
    kernels.multiply(work, task % bands, first, std::min(tile_rows, rows - first));
  });
}

void VectorDevice::append(std::size_t layer) {
  const std::size_t size = program_.head_size;
  pool_.for_each(program_.kv_heads, [&](std::size_t head) {
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      const float* const key = qkv_.row(row) + (program_.heads + head) * size;
      const float* const value = key + program_.kv_heads * size;
      for (const float* const part : {key, value}) prefetch(part + kRowsAhead * qkv_.stride, size);
      attention_.append(cache_.head(rows_[row].slot, layer, head), rows_[row].position, key, value);
    }
  });
}

// The queries of one run that share a KV head go together, so that each tile is read once for
// many of them, but in no fewer tasks than there are threads.
void VectorDevice::attend(std::size_t layer) {
  const std::size_t group = program_.heads / program_.kv_heads;
  const std::size_t all_queries = rows_.size() * program_.heads;
  const std::size_t task_queries = std::min(divide_up(all_queries, pool_.size()), kTaskQueries);
  std::size_t longest = 0;
  for (const Run& run : runs_) longest = std::max(longest, run.count);
  const std::size_t pieces = divide_up(longest * group, task_queries);

  pool_.for_each(runs_.size() * program_.kv_heads * pieces, [&](std::size_t task) {
    const Run& run = runs_[task / pieces / program_.kv_heads];
    const std::size_t kv_head = task / pieces % program_.kv_heads;
    const std::size_t first = task % pieces * task_queries;
    std::array<Query, kTaskQueries> queries;
    std::size_t count = 0;
    for (; count < task_queries && first + count < run.count * group; ++count) {
      const std::size_t row = run.first + (first + count) / group;
      const std::size_t offset = (kv_head * group + (first + count) % group) * program_.head_size;
      queries[count] = {qkv_.row(row) + offset, passed_.row(row) + offset, rows_[row].position};
      prefetch(queries[count].values, program_.head_size);
    }
    if (count == 0) return;
    attention_.attend(cache_.head(rows_[run.first].slot, layer, kv_head), {queries.data(), count});
  });
}

void VectorDevice::keep_rows_that_want_logits() {
  std::size_t kept = 0;
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    if (!rows_[row].wants_logits) continue;
    if (kept != row) {
      rows_[kept] = rows_[row];
      std::copy_n(residual_.row(row), program_.width, residual_.row(kept));
      std::copy_n(qkv_.row(row), program_.heads * program_.head_size, qkv_.row(kept));
    }
    ++kept;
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
