// The `matmul` operation, for any Format: `prepare`, then `stream_strip` or `multiply_tile`.
#pragma once

#include "base/numerics/matmul.h"
#include "devices/cuda/kernels/formats.h"

namespace dtrans::cuda {

inline constexpr int kMostWarps = 16;

/// Norms and quantises one row. Its warps take the blocks in turn.
template <class Format>
__global__ void __launch_bounds__(kMostWarps* kWarp) prepare(const MatmulWork work) {
  __shared__ Shared<typename Format::Squares, kMostWarps> all_squares;
  __shared__ Shared<int, kMostWarps> all_exponents;
  const int row = grid_column();
  const int inputs = work.blocks * kBlock;
  const int source_row = work.source_rows != nullptr ? work.source_rows[row] : row;
  auto* const operands = reinterpret_cast<typename Format::Operand*>(work.operands);

  typename Format::Squares squares{};
  int exponent = numerics::kLeastExponent;
  for (int block = this_warp(); block < work.blocks; block += warp_count()) {
    Pair<float> values = load_block(at(work.source, source_row, inputs, block * kBlock));
    if (work.gain != nullptr) {
      const Pair<float> gains = load_block(at(work.gain, block, kBlock));
      Format::add_squares(squares, values);
      values = {values[0] * gains[0], values[1] * gains[1]};
    }
    const auto made = Format::make_block(values, Rotation::hadamard);
    auto* const place = at(operands, row, inputs, block * kBlock + this_lane());
    place[0] = made.values[0];
    place[kWarp] = made.values[1];
    if (this_lane() == 0) *at(work.exponents, row, work.blocks, block) = made.exponent;
    exponent = std::max(exponent, made.exponent);
  }
  if (this_lane() == 0) {
    all_squares.store(this_warp(), squares);
    all_exponents.store(this_warp(), exponent);
  }
  __syncthreads();

  if (this_thread() > 0) return;
  for (int warp = 1; warp < warp_count(); ++warp) {
    squares += all_squares.load(warp);
    exponent = std::max(exponent, all_exponents.load(warp));
  }
  const float norm_factor = work.gain != nullptr ? Format::norm_factor(squares, work) : 1;
  work.row_scales[row] = {exponent, numerics::power_of_two(exponent) * norm_factor};
}

/// Rows past the last are computed as copies of it, so that warps stay whole.
DTRANS_DEVICE int real_row(const MatmulWork& work, int row) { return std::min(row, work.rows - 1); }

template <class Format>
DTRANS_DEVICE const Quad* operands_of(const MatmulWork& work, int row, int block) {
  return at(work.operands, real_row(work, row) * work.blocks + block, Format::kOperandQuads);
}

template <class Format>
DTRANS_DEVICE const Quad* weights_of(const MatmulWork& work, int strip, int block) {
  return at(work.weights, strip, work.blocks * Format::kQuads * kStrip,
            block * Format::kQuads * kStrip);
}

DTRANS_DEVICE int shift_of(const MatmulWork& work, int row, int block) {
  row = real_row(work, row);
  return work.row_scales[row].exponent - *at(work.exponents, row, work.blocks, block);
}

/// For a whole warp, in which neighbouring lanes have neighbouring outputs.
template <class Format>
DTRANS_DEVICE void run_epilogue(const MatmulWork& work, int row, int output,
                                typename Format::Number sum) {
  float value = numerics::matmul_output(static_cast<float>(sum), work.scales[output],
                                        work.row_scales[real_row(work, row)].scale);
  if (work.bias != nullptr) value += work.bias[output];
  const float neighbour = swap_lanes(value, 1);
  const bool is_even = output % 2 == 0;
  if (row >= work.rows) return;

  switch (work.epilogue) {
    case compiler::Epilogue::none: break;
    case compiler::Epilogue::rope:
      if (output < work.rope_outputs) {
        const float* const angle = at(work.rope_angles, work.places[row].position, work.head_size,
                                      output % work.head_size / 2 * 2);
        value = is_even ? numerics::rope(value, neighbour, angle[0], angle[1])[0]
                        : numerics::rope(neighbour, value, angle[0], angle[1])[1];
      }
      break;
    case compiler::Epilogue::gelu: value = Format::activate(work.tables->gelu, value); break;
    case compiler::Epilogue::swiglu:
      if (is_even) {
        *at(work.result, row, work.outputs / 2, output / 2) =
            Format::activate(work.tables->silu, value) * neighbour;
      }
      return;
    case compiler::Epilogue::add_residual:
      value += *at(work.result, row, work.outputs, output);
      break;
  }
  *at(work.result, row, work.outputs, output) = value;
}

/// For generation, which memory bounds: one strip times a few rows. Every eight threads take their
/// own blocks of inputs, so even a small matrix has loads in flight on every multiprocessor.
template <class Format, int kRows>
__global__ void __launch_bounds__(kMostWarps* kWarp, kRows == 1 ? 2 : 1)
    stream_strip(const MatmulWork work) {
  static_assert(kRows * kStrip <= kWarp);
  using Number = typename Format::Number;
  __shared__ Shared<Number, kMostWarps * kWarp> shares;
  const int first_row = grid_row() * kRows;

  std::array<Number, kRows> sums{};
  for (int block = this_thread() / kStrip; block < work.blocks;
       block += warp_count() * kWarp / kStrip) {
    const Quad* const weights =
        weights_of<Format>(work, grid_column(), block) + this_lane() % kStrip;
    std::array<Number, kRows> products{};
    DTRANS_UNROLLED_BY(kRows == 1 ? 8 : 4 / kOperandsPerWeight<Format>)
    for (int quad = 0; quad < Format::kQuads; ++quad) {
      const Quad loaded = load_once(at(weights, quad, kStrip));
      DTRANS_UNROLLED
      for (int row = 0; row < kRows; ++row) {
        const Quad* const operands = operands_of<Format>(work, first_row + row, block);
        products[row] = multiply_quad<Format>(
            products[row], loaded, operands_for<Format>(quad, [&](int i) { return operands[i]; }));
      }
    }
    DTRANS_UNROLLED
    for (int row = 0; row < kRows; ++row)
      sums[row] =
          Format::add_block(sums[row], products[row], shift_of(work, first_row + row, block));
  }

  // From here on, every eight lanes have a row.
  const int own_row = this_lane() / kStrip;
  Number sum = 0;
  DTRANS_UNROLLED
  for (int row = 0; row < kRows; ++row) {
    const Number whole = warp_sum<kStrip>(sums[row]);
    sum = row == own_row ? whole : sum;
  }
  shares.store(this_thread(), sum);
  __syncthreads();
  if (this_warp() > 0) return;
  for (int warp = 1; warp < warp_count(); ++warp) sum += shares.load(warp * kWarp + this_lane());
  run_epilogue<Format>(work, own_row < kRows ? first_row + own_row : work.rows,
                       grid_column() * kStrip + this_lane() % kStrip, sum);
}

// A tile is 64 rows by 64 outputs, for a square of threads that each have every 16th of both.
inline constexpr int kTileSide = 16;
inline constexpr int kTileThreads = kTileSide * kTileSide;
inline constexpr int kThreadSide = kBlock / kTileSide;

/// Quads on their way to shared memory, which load while the block before them is multiplied.
template <int kCount>
class Staged {
 public:
  template <class Locate>
  DTRANS_DEVICE void fetch(const Locate& locate) {
    DTRANS_UNROLLED
    for (int turn = 0; turn < kTurns; ++turn) {
      if (has(turn)) quads_[turn] = load_cached(locate(index_in(turn)));
    }
  }
  DTRANS_DEVICE void deliver(Shared<Quad, kCount>& shared) const {
    DTRANS_UNROLLED
    for (int turn = 0; turn < kTurns; ++turn) {
      if (has(turn)) shared.store(index_in(turn), quads_[turn]);
    }
  }

 private:
  static constexpr int kTurns = (kCount + kTileThreads - 1) / kTileThreads;
  DTRANS_DEVICE static int index_in(int turn) { return turn * kTileThreads + this_thread(); }
  DTRANS_DEVICE static bool has(int turn) {
    return kCount % kTileThreads == 0 || index_in(turn) < kCount;
  }

  std::array<Quad, kTurns> quads_{};
};

template <class Format>
using TileSums = std::array<std::array<typename Format::Number, kThreadSide>, kThreadSide>;

DTRANS_DEVICE int tile_row(int index) { return index * kTileSide + this_thread() / kTileSide; }
DTRANS_DEVICE int tile_output(int index) { return index * kTileSide + this_thread() % kTileSide; }

/// Eight lanes read one line of weights and the same operands, so no bank is asked twice.
template <class Format, class SharedWeights, class SharedOperands>
DTRANS_DEVICE TileSums<Format> multiply_block(const SharedWeights& weights,
                                              const SharedOperands& operands) {
  TileSums<Format> products{};
  DTRANS_UNROLLED_BY(1)
  for (int quad = 0; quad < Format::kQuads; ++quad) {
    std::array<Quad, kThreadSide> columns;
    DTRANS_UNROLLED
    for (int j = 0; j < kThreadSide; ++j)
      columns[j] = weights.load((tile_output(j) / kStrip * Format::kQuads + quad) * kStrip +
                                tile_output(j) % kStrip);
    DTRANS_UNROLLED
    for (int i = 0; i < kThreadSide; ++i) {
      const auto row = operands_for<Format>(quad, [&](int index) {
        return operands.load(tile_row(i) * Format::kOperandQuads + index);
      });
      DTRANS_UNROLLED
      for (int j = 0; j < kThreadSide; ++j)
        products[i][j] = multiply_quad<Format>(products[i][j], columns[j], row);
    }
  }
  return products;
}

/// For prompts, which arithmetic bounds.
template <class Format>
__global__ void __launch_bounds__(kTileThreads, Format::kIsInteger ? 2 : 1)
    multiply_tile(const MatmulWork work) {
  constexpr int kStripQuads = Format::kQuads * kStrip;
  __shared__ Shared<Quad, kBlock * Format::kQuads> weights;
  __shared__ Shared<Quad, kBlock * Format::kOperandQuads> operands;
  const int first_row = grid_row() * kBlock;
  const int first_output = grid_column() * kBlock;

  Staged<kBlock * Format::kQuads> next_weights;
  Staged<kBlock * Format::kOperandQuads> next_operands;
  const auto fetch = [&](int block) {
    next_weights.fetch([&](int i) {
      return weights_of<Format>(work, first_output / kStrip + i / kStripQuads, block) +
             i % kStripQuads;
    });
    next_operands.fetch([&](int i) {
      return operands_of<Format>(work, first_row + i / Format::kOperandQuads, block) +
             i % Format::kOperandQuads;
    });
  };

  TileSums<Format> sums{};
  fetch(0);
  for (int block = 0; block < work.blocks; ++block) {
    next_weights.deliver(weights);
    next_operands.deliver(operands);
    __syncthreads();
    if (block + 1 < work.blocks) fetch(block + 1);
    const TileSums<Format> products = multiply_block<Format>(weights, operands);
    DTRANS_UNROLLED
    for (int i = 0; i < kThreadSide; ++i) {
      const int shift = shift_of(work, first_row + tile_row(i), block);
      DTRANS_UNROLLED
      for (int j = 0; j < kThreadSide; ++j)
        sums[i][j] = Format::add_block(sums[i][j], products[i][j], shift);
    }
    __syncthreads();
  }
  DTRANS_UNROLLED
  for (int i = 0; i < kThreadSide; ++i) {
    DTRANS_UNROLLED
    for (int j = 0; j < kThreadSide; ++j)
      run_epilogue<Format>(work, first_row + tile_row(i), first_output + tile_output(j),
                           sums[i][j]);
  }
}

}  // namespace dtrans::cuda
