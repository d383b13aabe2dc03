// Small dense matrices. A linear-algebra library would order its sums by the processor, and
// compiled weights must be the same bytes everywhere.
#pragma once

#include <span>
#include <utility>
#include <vector>

namespace dtrans::compiler {

/// By rows.
using Square = std::vector<std::vector<double>>;

double dot(std::span<const double> left, std::span<const double> right);

/// For positive definite `left` and `right`, the A and the inverse transpose B of A with which
/// A left A' and B right B' are the same diagonal matrix (Laub et al. 1987).
std::pair<Square, Square> balancing_transforms(Square left, Square right);

}  // namespace dtrans::compiler
