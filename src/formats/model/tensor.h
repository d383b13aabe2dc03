// A matrix of a checkpoint that is read only when asked, a row at a time.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace dtrans::model {

/// Writes one row as finite floats, or throws naming the tensor. Safe from several threads.
using RowReader = std::function<void(std::size_t row, std::span<float> out)>;

/// A weight matrix is `[outputs, inputs]`, and a vector has one row.
struct Tensor {
  std::string name = {};
  std::size_t rows = 0;
  std::size_t columns = 0;
  /// A reader may hold its whole tensor in memory, so drop it when done.
  std::function<RowReader()> open = nullptr;

  [[nodiscard]] bool is_present() const { return open != nullptr; }
  [[nodiscard]] std::vector<float> read_all() const;
};

/// From values in memory, row by row.
Tensor held_tensor(std::string name, std::vector<float> values, std::size_t columns);

/// `count` columns of `tensor`, from `first`.
Tensor column_slice(const Tensor& tensor, std::size_t first, std::size_t count);

/// `count` rows of `tensor`, from `first`.
Tensor row_slice(const Tensor& tensor, std::size_t first, std::size_t count);

/// With `change` applied to each value.
Tensor mapped(const Tensor& tensor, float (*change)(float));

Tensor transposed(const Tensor& tensor);

/// Row or column `i` of the result is that at `source(i)` in `tensor`.
using Permutation = std::function<std::size_t(std::size_t)>;
Tensor chosen_rows(const Tensor& tensor, std::size_t count, const Permutation& source);
Tensor chosen_columns(const Tensor& tensor, std::size_t count, const Permutation& source);
Tensor permuted_rows(const Tensor& tensor, const Permutation& source);
Tensor permuted_columns(const Tensor& tensor, const Permutation& source);

}  // namespace dtrans::model
