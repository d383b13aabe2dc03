// `matmul` for prompts, which arithmetic bounds. A thread block takes a tile of 64 rows by 64
// outputs, and each of its four warps a quarter. Blocks of inputs pass through shared memory, and
// the next few are copied while one is multiplied.
#pragma once

#include "devices/cuda/kernels/epilogue.h"
#include "devices/cuda/kernels/products.h"

namespace dtrans::cuda {

inline constexpr int kTileWarps = 4;
inline constexpr int kTileThreads = kTileWarps * kWarp;

template <class Format>
class Tile {
 public:
  using Number = typename Format::Number;
  static constexpr int kStrips = 2;  // A warp's strips.
  static constexpr int kGroups = 4;  // A warp's groups of 8 rows.
  using Sums = std::array<std::array<LaneSums<Number>, kGroups>, kStrips>;

 private:
  // A stage holds weights, operands and roundings. Float operands are padded, since a warp reads
  // the same quad of several rows at once.
  static constexpr int kStripQuads = Format::kFragmentQuads * kWarp;
  static constexpr int kRowQuads = Format::kOperandQuads + (Format::kIsInteger ? 0 : 1);
  static constexpr int kOperandsAt = kBlock / kStrip * kStripQuads;
  static constexpr int kRoundingsAt = kOperandsAt + kBlock * kRowQuads;
  static constexpr int kStageQuads = kRoundingsAt + (Format::kIsInteger ? kBlock / 2 : 0);
  static constexpr int kSumsStride = kBlock + 4;

 public:
  /// A thread block may have 48 KiB.
  static constexpr int kStages = Format::kIsInteger ? 4 : 1;

  DTRANS_DEVICE void start_copies(const MatmulWork& work, int block) {
    if (block < work.blocks) {
      const int stage = block % kStages * kStageQuads;
      const int first_strip = grid_row() * kBlock / kStrip;
      const int first_row = grid_column() * kBlock;
      DTRANS_UNROLLED
      for (int turn = 0; turn < kOperandsAt / kTileThreads; ++turn) {
        const int i = turn * kTileThreads + this_thread();
        memory_.start_copy(stage + i,
                           at(work.weights, (first_strip + i / kStripQuads) * work.blocks + block,
                              kStripQuads, i % kStripQuads));
      }
      DTRANS_UNROLLED
      for (int turn = 0; turn < kBlock * Format::kOperandQuads / kTileThreads; ++turn) {
        const int row = (turn * kTileThreads + this_thread()) / Format::kOperandQuads;
        const int quad = this_thread() % Format::kOperandQuads;
        // Rows past the last are computed as copies of it.
        memory_.start_copy(
            stage + kOperandsAt + row * kRowQuads + quad,
            at(work.operands, std::min(first_row + row, work.rows - 1) * work.blocks + block,
               Format::kOperandQuads, quad));
      }
      if (Format::kIsInteger && this_warp() == 0) {
        memory_.start_copy(stage + kRoundingsAt + this_lane(),
                           reinterpret_cast<const Quad*>(
                               at(work.roundings, block, kPassRows, first_row + 2 * this_lane())));
      }
    }
    commit_copies();
  }

  DTRANS_DEVICE void multiply(int block, Sums& sums) const requires Format::kIsInteger {
    const int stage = block % kStages * kStageQuads;
    std::array<Fragment<Format::kFragmentQuads>, kStrips> weights;
    DTRANS_UNROLLED
    for (int strip = 0; strip < kStrips; ++strip) {
      DTRANS_UNROLLED
      for (int quad = 0; quad < Format::kFragmentQuads; ++quad)
        weights[strip][quad] = memory_.load(stage + weights_at(strip, quad) + this_lane());
    }
    DTRANS_UNROLLED
    for (int group = 0; group < kGroups; ++group) {
      const Quad operands =
          memory_.load(stage + kOperandsAt + first_row(group) * kRowQuads + this_lane());
      const auto roundings = memory_.template load<Vector<Rounding, 2>>(
          stage + kRoundingsAt + first_row(group) / 2 + lane_member());
      DTRANS_UNROLLED
      for (int strip = 0; strip < kStrips; ++strip)
        add_integer_block<Format>(sums[strip][group], weights[strip], operands, roundings);
    }
  }

  /// A lane has the sums that the tensor cores would give it, so it reads the fragments of all four
  /// lanes in its group.
  DTRANS_DEVICE void multiply(int /*block*/, Sums& sums) const requires(!Format::kIsInteger) {
    DTRANS_UNROLLED_BY(2)
    for (int quad = 0; quad < Format::kOperandQuads; ++quad) {
      const int lane = lane_group() * kOutputLanes + quad % kOutputLanes;
      std::array<FloatWeights<Format>, kStrips> weights;
      DTRANS_UNROLLED
      for (int strip = 0; strip < kStrips; ++strip) {
        weights[strip].take(quad / kOutputLanes,
                            [&](int i) { return memory_.load(weights_at(strip, i) + lane); });
      }
      DTRANS_UNROLLED
      for (int i = 0; i < 2 * kGroups; ++i) {
        const Quad operands =
            memory_.load(kOperandsAt + (first_row(i / 2) + row_of_sum(i)) * kRowQuads + quad);
        DTRANS_UNROLLED
        for (int j = 0; j < 2 * kStrips; ++j) {
          float& sum = sums[j / 2][i / 2][j % 2 * 2 + i % 2];
          sum = weights[j / 2].multiply_add(sum, j % 2, operands);
        }
      }
    }
  }

  /// The sums take the place of the stages, so that the epilogue can go along the rows.
  DTRANS_DEVICE void keep(const Sums& sums) {
    static_assert(sizeof(Number) * kBlock * kSumsStride <= sizeof memory_);
    DTRANS_UNROLLED
    for (int i = 0; i < kStrips * kGroups * 4; ++i) {
      const int strip = i / (kGroups * 4);
      const int group = i / 4 % kGroups;
      memory_.template store<Number>((first_row(group) + row_of_sum(i % 4)) * kSumsStride +
                                         own_strip(strip) * kStrip + output_of_sum(i % 4),
                                     sums[strip][group][i % 4]);
    }
  }
  [[nodiscard]] DTRANS_DEVICE Vector<Number, 2> kept(int row, int pair) const {
    return memory_.template load<Vector<Number, 2>>(row * kSumsStride / 2 + pair);
  }

 private:
  DTRANS_DEVICE static int own_strip(int strip) { return this_warp() % 2 * kStrips + strip; }
  DTRANS_DEVICE static int first_row(int group) {
    return (this_warp() / 2 * kGroups + group) * kMmaRows;
  }
  DTRANS_DEVICE static int weights_at(int strip, int quad) {
    return own_strip(strip) * kStripQuads + quad * kWarp;
  }

  Shared<Quad, kStages * kStageQuads> memory_;
};

/// The grid's columns are rows of the matmul, so that tiles which share weights run together.
template <class Format>
__global__ void __launch_bounds__(kTileThreads, 3) multiply_tile(const MatmulWork work) {
  constexpr int kAhead = Tile<Format>::kStages - 1;
  __shared__ Tile<Format> tile;
  const OutputPair<Format> outputs{work, grid_row() * kBlock + 2 * this_lane()};
  const auto constants = outputs.load_constants();
  wait_for_earlier_kernels();

  typename Tile<Format>::Sums sums{};
  for (int block = 0; block < kAhead; ++block) tile.start_copies(work, block);
  for (int block = 0; block < work.blocks; ++block) {
    // With stages to spare, one barrier says both that this block has come, and that all warps have
    // done with the stage that is filled next.
    if constexpr (kAhead > 0) wait_for_copies(kAhead - 1);
    __syncthreads();
    tile.start_copies(work, block + kAhead);
    if constexpr (kAhead == 0) {
      wait_for_copies(0);
      __syncthreads();
    }
    tile.multiply(block, sums);
  }
  let_next_kernel_start();
  __syncthreads();
  tile.keep(sums);
  __syncthreads();

  constexpr int kTogether = 4;
  const int first_row = grid_column() * kBlock;
  const int rows = std::min(+kBlock, work.rows - first_row);
  for (int first = this_warp() * kTogether; first < rows; first += kTileWarps * kTogether) {
    std::array<Vector<float, 2>, kTogether> loaded;
    std::array<float, kTogether> scales;
    DTRANS_UNROLLED
    for (int i = 0; i < kTogether; ++i) {
      const int row = first_row + std::min(first + i, rows - 1);
      loaded[i] = outputs.load(row);
      scales[i] = work.row_scales[row];
    }
    DTRANS_UNROLLED
    for (int i = 0; i < kTogether; ++i) {
      if (first + i < rows)
        outputs.finish(first_row + first + i, scales[i], tile.kept(first + i, this_lane()),
                       constants, loaded[i]);
    }
  }
}

}  // namespace dtrans::cuda
