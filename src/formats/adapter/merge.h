// The arithmetic of merging. It is in float32, whatever the files hold, and in a fixed order, so
// that every machine gets the same weights.
#pragma once

#include "formats/model/tensor.h"

namespace dtrans::adapter {

/// base + scale · left · right.
model::Tensor with_low_rank(const model::Tensor& base, const model::Tensor& left,
                            const model::Tensor& right, float scale);

/// base + scale · more, for vectors.
model::Tensor with_added(const model::Tensor& base, const model::Tensor& more, float scale);

/// DoRA: each row is scaled to the length that `lengths` has for it.
model::Tensor with_row_lengths(const model::Tensor& matrix, const model::Tensor& lengths);

}  // namespace dtrans::adapter
