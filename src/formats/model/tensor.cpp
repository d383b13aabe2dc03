#include "formats/model/tensor.h"

#include <algorithm>
#include <memory>

namespace dtrans::model {
namespace {

// Goes through a few rows at a time, so that each line of the result is written whole.
std::vector<float> read_transposed(const Tensor& tensor) {
  constexpr std::size_t kStrip = 16;
  const RowReader read = tensor.open();
  std::vector<float> result(tensor.rows * tensor.columns);
  std::vector<float> strip(kStrip * tensor.columns);
  for (std::size_t first = 0; first < tensor.rows; first += kStrip) {
    const std::size_t count = std::min(kStrip, tensor.rows - first);
    for (std::size_t row = 0; row < count; ++row) {
      read(first + row, std::span(strip).subspan(row * tensor.columns, tensor.columns));
    }
    for (std::size_t column = 0; column < tensor.columns; ++column) {
      for (std::size_t row = 0; row < count; ++row) {
        result[column * tensor.rows + first + row] = strip[row * tensor.columns + column];
      }
    }
  }
  return result;
}

template <class Source>
Tensor with_columns(const Tensor& tensor, std::size_t count, const Source& source) {
  return {tensor.name, tensor.rows, count, [tensor, source]() -> RowReader {
            return [read = tensor.open(), columns = tensor.columns, source](std::size_t row,
                                                                            std::span<float> out) {
              std::vector<float> whole(columns);
              read(row, whole);
              for (std::size_t i = 0; i < out.size(); ++i) out[i] = whole[source(i)];
            };
          }};
}

}  // namespace

std::vector<float> Tensor::read_all() const {
  std::vector<float> values(rows * columns);
  const RowReader read = open();
  for (std::size_t row = 0; row < rows; ++row) {
    read(row, std::span(values).subspan(row * columns, columns));
  }
  return values;
}

Tensor held_tensor(std::string name, std::vector<float> values, std::size_t columns) {
  auto shared = std::make_shared<const std::vector<float>>(std::move(values));
  return {std::move(name), shared->size() / columns, columns, [shared]() -> RowReader {
            return [shared](std::size_t row, std::span<float> out) {
              std::copy_n(shared->data() + row * out.size(), out.size(), out.data());
            };
          }};
}

Tensor column_slice(const Tensor& tensor, std::size_t first, std::size_t count) {
  return with_columns(tensor, count, [first](std::size_t i) { return first + i; });
}

Tensor row_slice(const Tensor& tensor, std::size_t first, std::size_t count) {
  return chosen_rows(tensor, count, [first](std::size_t row) { return first + row; });
}

Tensor mapped(const Tensor& tensor, float (*change)(float)) {
  return {tensor.name, tensor.rows, tensor.columns, [tensor, change]() -> RowReader {
            return [read = tensor.open(), change](std::size_t row, std::span<float> out) {
              read(row, out);
              std::ranges::transform(out, out.begin(), change);
            };
          }};
}

Tensor transposed(const Tensor& tensor) {
  return {tensor.name, tensor.columns, tensor.rows, [tensor]() -> RowReader {
            return held_tensor(tensor.name, read_transposed(tensor), tensor.rows).open();
          }};
}

Tensor chosen_rows(const Tensor& tensor, std::size_t count, const Permutation& source) {
  return {tensor.name, count, tensor.columns, [tensor, source]() -> RowReader {
            return [read = tensor.open(), source](std::size_t row, std::span<float> out) {
              read(source(row), out);
            };
          }};
}

Tensor chosen_columns(const Tensor& tensor, std::size_t count, const Permutation& source) {
  return with_columns(tensor, count, source);
}

Tensor permuted_rows(const Tensor& tensor, const Permutation& source) {
  return chosen_rows(tensor, tensor.rows, source);
}

Tensor permuted_columns(const Tensor& tensor, const Permutation& source) {
  return chosen_columns(tensor, tensor.columns, source);
}

}  // namespace dtrans::model
