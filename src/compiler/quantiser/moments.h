// The second moments of a matrix's inputs, and their Cholesky factor.
#pragma once

#include <span>
#include <vector>

#include "base/support/thread_pool.h"
#include "devices/cpu/kernel_set.h"

namespace dtrans::quantiser {

using cpu::FloatTile;

/// What the slow steps run on. Neither changes their results.
struct Workers {
  ThreadPool& pool;
  cpu::AddProduct add_product;
};

/// The upper triangles of squares down a matrix's diagonal. Inputs further apart than a square
/// count as unrelated, which keeps time and memory in proportion to the weights.
class Triangles {
 public:
  explicit Triangles(std::size_t blocks);

  [[nodiscard]] std::size_t blocks() const { return row_starts_.size(); }
  /// The end of the square that has `block`.
  [[nodiscard]] std::size_t end_of(std::size_t block) const;

  /// For `row <= column < end_of(row)`.
  [[nodiscard]] FloatTile& at(std::size_t row, std::size_t column) {
    return tiles_[row_starts_[row] + column - row];
  }
  [[nodiscard]] const FloatTile& at(std::size_t row, std::size_t column) const {
    return tiles_[row_starts_[row] + column - row];
  }

  static std::size_t bytes_for(std::size_t blocks);

 private:
  std::size_t side_;
  std::vector<std::size_t> row_starts_;
  std::vector<FloatTile> tiles_;
};

/// `samples` has a tile for each block of inputs, whose rows are 64 tokens.
void add_moments(std::span<const FloatTile> samples, Triangles& moments, const Workers& workers);

/// The upper R for which R'R is the moments, with some of the identity mixed in for the inputs
/// that the samples did not show: `damping_share` of the mean diagonal. With no samples, R is the
/// identity.
Triangles factorise(Triangles moments, double damping_share, const Workers& workers);

}  // namespace dtrans::quantiser
