#include "compiler/lowering/square_matrix.h"

#include <cmath>
#include <numeric>

namespace dtrans::compiler {
namespace {

// The upper R for which R'R is the matrix.
Square cholesky(Square matrix) {
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    std::vector<double>& row = matrix[i];
    for (std::size_t above = 0; above < i; ++above) {
      for (std::size_t j = i; j < row.size(); ++j) row[j] -= matrix[above][i] * matrix[above][j];
    }
    const double pivot = std::sqrt(row[i]);
    for (std::size_t j = 0; j < row.size(); ++j) row[j] = j < i ? 0 : row[j] / pivot;
  }
  return matrix;
}

// Rotates pairs of `rows` until all are orthogonal, and `companion`'s likewise: Jacobi's one-sided
// SVD.
void make_orthogonal(Square& rows, Square& companion) {
  constexpr int kMostSweeps = 60;
  bool has_rotated = true;
  for (int sweep = 0; sweep < kMostSweeps && std::exchange(has_rotated, false); ++sweep) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        const double first = dot(rows[i], rows[i]);
        const double second = dot(rows[j], rows[j]);
        const double shared = dot(rows[i], rows[j]);
        if (shared * shared <= 1e-24 * first * second) continue;
        has_rotated = true;
        const double half = (second - first) / (2 * shared);
        const double tangent =
            std::copysign(1.0, half) / (std::fabs(half) + std::sqrt(1 + half * half));
        const double cosine = 1 / std::sqrt(1 + tangent * tangent);
        for (Square* const it : {&rows, &companion}) {
          for (std::size_t k = 0; k < rows.size(); ++k) {
            const double own = (*it)[i][k];
            (*it)[i][k] = cosine * (own - tangent * (*it)[j][k]);
            (*it)[j][k] = cosine * ((*it)[j][k] + tangent * own);
          }
        }
      }
    }
  }
}

}  // namespace

double dot(std::span<const double> left, std::span<const double> right) {
  return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
}

// With factors L and R, and R L' = U S V', A is U' R / sqrt(S), and B is V' L / sqrt(S).
std::pair<Square, Square> balancing_transforms(Square left, Square right) {
  const std::size_t size = left.size();
  const Square factor = cholesky(std::move(left));
  Square forward = cholesky(std::move(right));
  Square product(size);
  for (std::size_t i = 0; i < size; ++i) {
    for (const std::vector<double>& row : factor) product[i].push_back(dot(forward[i], row));
  }
  make_orthogonal(product, forward);

  Square backward(size, std::vector<double>(size));
  for (std::size_t i = 0; i < size; ++i) {
    const double singular = std::sqrt(dot(product[i], product[i]));
    const double root = std::sqrt(singular);
    for (std::size_t j = 0; j < size; ++j) {
      forward[i][j] /= root;
      for (std::size_t k = 0; k < size; ++k)
        backward[i][k] += product[i][j] / (singular * root) * factor[j][k];
    }
  }
  return {forward, backward};
}

}  // namespace dtrans::compiler
