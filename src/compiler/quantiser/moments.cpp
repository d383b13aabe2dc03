#include "compiler/quantiser/moments.h"

#include <algorithm>
#include <cmath>

#include "base/support/counting.h"

namespace dtrans::quantiser {
namespace {

using numerics::kBlock;

constexpr std::size_t kLargestSide = 32;  // In blocks.

FloatTile transposed(const FloatTile& tile, float factor) {
  FloatTile result;
  for (std::size_t i = 0; i < kBlock; ++i) {
    for (std::size_t j = 0; j < kBlock; ++j) result.rows[i][j] = factor * tile.rows[j][i];
  }
  return result;
}

// Returns what it added to the diagonal.
float damp(Triangles& moments, double share) {
  double trace = 0;
  for (std::size_t block = 0; block < moments.blocks(); ++block) {
    for (std::size_t i = 0; i < kBlock; ++i) trace += moments.at(block, block).rows[i][i];
  }
  const double mean = trace / static_cast<double>(moments.blocks() * kBlock);
  const auto damping = static_cast<float>(mean > 0 ? share * mean : 1);
  for (std::size_t block = 0; block < moments.blocks(); ++block) {
    for (std::size_t i = 0; i < kBlock; ++i) moments.at(block, block).rows[i][i] += damping;
  }
  return damping;
}

// Finishes row `i` of a tile, given that column of the diagonal tile's factor.
void eliminate(const FloatTile& diagonal, std::size_t i, FloatTile& tile) {
  FloatTile::Row row = tile.rows[i];
  for (std::size_t above = 0; above < i; ++above) {
    const float factor = diagonal.rows[above][i];
    for (std::size_t j = 0; j < kBlock; ++j) row[j] -= factor * tile.rows[above][j];
  }
  tile.rows[i] = row;
}

// No pivot is truly below the damping, so the floor only undoes rounding.
void factorise_diagonal(FloatTile& tile, float damping) {
  for (std::size_t i = 0; i < kBlock; ++i) {
    eliminate(tile, i, tile);
    const float pivot = std::sqrt(std::max(tile.rows[i][i], damping));
    for (std::size_t j = 0; j < kBlock; ++j) tile.rows[i][j] = j < i ? 0 : tile.rows[i][j] / pivot;
    tile.rows[i][i] = pivot;
  }
}

void solve(const FloatTile& diagonal, FloatTile& tile) {
  for (std::size_t i = 0; i < kBlock; ++i) {
    eliminate(diagonal, i, tile);
    for (float& value : tile.rows[i]) value /= diagonal.rows[i][i];
  }
}

}  // namespace

Triangles::Triangles(std::size_t blocks)
    : side_(equal_share(blocks, kLargestSide)), row_starts_(blocks) {
  std::size_t tiles = 0;
  for (std::size_t row = 0; row < blocks; ++row) {
    row_starts_[row] = tiles;
    tiles += end_of(row) - row;
  }
  tiles_.resize(tiles);
}

std::size_t Triangles::end_of(std::size_t block) const {
  return std::min((block / side_ + 1) * side_, blocks());
}

std::size_t Triangles::bytes_for(std::size_t blocks) {
  return blocks * (equal_share(blocks, kLargestSide) + 1) / 2 * sizeof(FloatTile);
}

void add_moments(std::span<const FloatTile> samples, Triangles& moments, const Workers& workers) {
  workers.pool.for_each(moments.blocks(), [&](std::size_t row) {
    const FloatTile left = transposed(samples[row], 1);
    for (std::size_t column = row; column < moments.end_of(row); ++column)
      workers.add_product(left, samples[column], moments.at(row, column));
  });
}

Triangles factorise(Triangles moments, double damping_share, const Workers& workers) {
  const float damping = damp(moments, damping_share);
  for (std::size_t block = 0; block < moments.blocks(); ++block) {
    const std::size_t end = moments.end_of(block);
    factorise_diagonal(moments.at(block, block), damping);
    workers.pool.for_each(end - block - 1, [&](std::size_t task) {
      solve(moments.at(block, block), moments.at(block, block + 1 + task));
    });
    workers.pool.for_each(end - block - 1, [&](std::size_t task) {
      const std::size_t later = block + 1 + task;
      const FloatTile left = transposed(moments.at(block, later), -1);
      for (std::size_t column = later; column < end; ++column)
        workers.add_product(left, moments.at(block, column), moments.at(later, column));
    });
  }
  return moments;
}

}  // namespace dtrans::quantiser
