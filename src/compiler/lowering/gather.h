// Collects the tensors of one `matmul` into a single padded matrix.
#pragma once

#include <string>
#include <vector>

#include "base/support/thread_pool.h"
#include "compiler/lowering/plan.h"
#include "formats/model/model.h"

namespace dtrans::compiler {

/// Runs of `length` indices that start `stride` apart: heads that are padded one by one, or two
/// matrices that interleave.
struct Spread {
  std::size_t first = 0;
  std::size_t length = 1;
  std::size_t stride = 1;

  static Spread padding(std::size_t first, std::size_t length) {
    return {first, length, numerics::padded(length)};
  }

  [[nodiscard]] std::size_t place(std::size_t index) const {
    return first + index / length * stride + index % length;
  }

  /// Moves the first `count` values to their places. Zeros must follow them.
  void apply(std::span<float> values, std::size_t count) const {
    for (std::size_t i = count; length != stride && i-- > 0;)
      std::swap(values[i], values[place(i)]);
  }
};

/// Computes `factor * (W (gain * normed + shift) + bias)`. All vectors have their padded sizes.
struct Matrix {
  std::vector<std::string> names;      ///< Its tensors' names, for errors.
  std::vector<std::uint16_t> tensors;  ///< Which of them each output is from.
  model::RowReader read_row;           ///< Reads a row of W. Padding reads as zero.
  std::vector<float> factors;          ///< 0 for an output that is padding.
  std::vector<float> bias;
  std::vector<float> gain;   ///< Empty without a norm.
  std::vector<float> shift;  ///< Empty without a LayerNorm.
  /// Whether to subtract the mean of the outputs from each of them.
  bool centre = false;

  [[nodiscard]] const std::string& name_of(std::size_t output) const {
    return names[tensors[output]];
  }
};

/// What queries are multiplied by: the scores' scale, and log2(e), so that softmax is in base 2.
float query_factor(const model::AttentionSpec& attention);

Matrix gather(const model::Model& model, DType dtype, const Operation& operation, Role role,
              ThreadPool& pool);

}  // namespace dtrans::compiler
