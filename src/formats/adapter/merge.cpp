#include "formats/adapter/merge.h"

#include <cmath>
#include <memory>

#include "base/numerics/block.h"
#include "base/support/fail.h"
#include "base/support/utf8.h"

namespace dtrans::adapter {
namespace {

using model::RowReader;
using model::Tensor;

// `open()` returns a function `change(row, values)`, which is applied to each row of `base`.
template <class Open>
Tensor changed(const Tensor& base, const Open& open) {
  return {base.name, base.rows, base.columns, [base, open]() -> RowReader {
            return [read = base.open(), change = open(), name = base.name](std::size_t row,
                                                                           std::span<float> out) {
              read(row, out);
              change(row, out);
              for (const float value : out) {
                if (std::abs(value) <= numerics::kLargestConstant) continue;
                fail(ErrorKind::bad_input, "with the adapter, tensor {} holds {:g} in row {}",
                     quote(name), value, row);
              }
            };
          }};
}

auto shared_values(const Tensor& tensor) {
  return std::make_shared<const std::vector<float>>(tensor.read_all());
}

}  // namespace

Tensor with_low_rank(const Tensor& base, const Tensor& left, const Tensor& right, float scale) {
  return changed(base, [=] {
    return [lefts = shared_values(left), rights = shared_values(right), rank = right.rows, scale](
               std::size_t row, std::span<float> out) {
      std::vector<float> delta(out.size());
      for (std::size_t k = 0; k < rank; ++k) {
        const float factor = (*lefts)[row * rank + k];
        const float* const term = rights->data() + k * out.size();
        for (std::size_t i = 0; i < out.size(); ++i) delta[i] += factor * term[i];
      }
      for (std::size_t i = 0; i < out.size(); ++i) out[i] += delta[i] * scale;
    };
  });
}

Tensor with_added(const Tensor& base, const Tensor& more, float scale) {
  return changed(base, [=] {
    return [values = shared_values(more), scale](std::size_t /*only*/, std::span<float> out) {
      for (std::size_t i = 0; i < out.size(); ++i) out[i] += (*values)[i] * scale;
    };
  });
}

Tensor with_row_lengths(const Tensor& matrix, const Tensor& lengths) {
  return changed(matrix, [=] {
    return [wanted = shared_values(lengths)](std::size_t row, std::span<float> out) {
      double squares = 0;
      for (const double value : out) squares += value * value;
      const auto factor = static_cast<float>((*wanted)[row] / std::sqrt(squares));
      for (float& value : out) value *= factor;
    };
  });
}

}  // namespace dtrans::adapter
