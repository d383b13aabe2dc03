// `matmul` for generation, which memory bounds: every weight is read once, for a few rows.
//
// A thread block takes a few strips, which lie one after another, and each of its warps takes an
// equal run of their fragments. So there is one thread block for each multiprocessor whatever the
// matrix's shape, and all warps have loads in flight.
#pragma once

#include "devices/cuda/kernels/epilogue.h"
#include "devices/cuda/kernels/products.h"
#include "devices/cuda/kernels/prologue.h"

namespace dtrans::cuda {

inline constexpr int kMostStrips = 16;         ///< For one thread block.
inline constexpr int kPrefetchedBytes = 8192;  ///< For one warp.

/// The rows that `prepare` has left in global memory.
template <class Format>
class PreparedRows {
 public:
  static constexpr int kRows = Format::kIsInteger ? 2 * kMmaRows : 4;
  static constexpr int kResidentBlocks = 1;
  static constexpr int kQuadsAhead = Format::kIsInteger ? 8 : 4;  // As the registers allow.
  struct Memory {};

  DTRANS_DEVICE PreparedRows(const MatmulWork& work, Memory& /*none*/) : work_(work) {}

  /// Rows past the last are computed as copies of it.
  [[nodiscard]] DTRANS_DEVICE Quad operands(int row, int block, int quad) const {
    return load_cached(at(work_.operands, std::min(first() + row, work_.rows - 1),
                          work_.blocks * Format::kOperandQuads,
                          block * Format::kOperandQuads + quad));
  }
  [[nodiscard]] DTRANS_DEVICE Vector<Rounding, 2> roundings(int row, int block) const {
    return load_vector<2>(at(work_.roundings, block, kPassRows, first() + row));
  }
  [[nodiscard]] DTRANS_DEVICE float scale(int row) const { return work_.row_scales[first() + row]; }
  DTRANS_DEVICE static int first() { return grid_row() * kRows; }

 private:
  const MatmulWork& work_;
};

/// A lone row, which every thread block quantises for itself. That takes less time than a kernel
/// to do it once.
template <class Format>
class FusedRow {
 public:
  static constexpr int kRows = 1;
  // With two resident thread blocks, the next kernel's can start beside this one's. On Blackwell
  // that would make registers spill.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 1000
  static constexpr int kResidentBlocks = 1;
#else
  static constexpr int kResidentBlocks = 2;
#endif
  static constexpr int kQuadsAhead = Format::kIsInteger ? 6 : 8;
  static constexpr int kMostBlocks = kMostFusedQuads / Format::kOperandQuads;

  struct Memory {
    Prologue<Format> prologue;
    Shared<Quad, kMostBlocks * Format::kOperandQuads> operands;
    Shared<float, 1> scale;
  };

  DTRANS_DEVICE FusedRow(const MatmulWork& work, Memory& memory)
      : memory_(memory), exponent_(memory.prologue.run(work, 0, [&](int index, const auto& slice) {
          memory.operands.template store<Slice<typename Format::Operand>>(index, slice);
        })) {
    if (this_warp() < kRowWarps - 1) return;
    const float scale = memory.prologue.scale(work, exponent_);
    if (this_lane() == 0) memory.scale.store(0, scale);
  }

  [[nodiscard]] DTRANS_DEVICE Quad operands(int /*row*/, int block, int quad) const {
    return memory_.operands.load(block * Format::kOperandQuads + quad);
  }
  [[nodiscard]] DTRANS_DEVICE Vector<Rounding, 2> roundings(int /*row*/, int block) const {
    const Rounding rounding = memory_.prologue.rounding(exponent_, block);
    return {{rounding, rounding}};
  }
  /// After a barrier.
  [[nodiscard]] DTRANS_DEVICE float scale(int /*row*/) const { return memory_.scale.load(0); }
  DTRANS_DEVICE static int first() { return 0; }

 private:
  const Memory& memory_;
  int exponent_;
};

/// A warp's sums for one strip. `flush` calls `keep(row, output, sum)` for each, and clears them.
template <class Format, class Rows, bool = Format::kIsInteger>
class StripSums {
 public:
  DTRANS_DEVICE void add(const Fragment<Format::kFragmentQuads>& weights, const Rows& rows,
                         int block) {
    DTRANS_UNROLLED
    for (int group = 0; group < kGroups; ++group) {
      add_integer_block<Format>(
          sums_[group], weights,
          rows.operands(group * kMmaRows + lane_group(), block, lane_member()),
          rows.roundings(group * kMmaRows + row_of_sum(0), block));
    }
  }

  template <class Keep>
  DTRANS_DEVICE void flush(const Keep& keep) {
    DTRANS_UNROLLED
    for (int i = 0; i < 4 * kGroups; ++i) {
      const int row = i / 4 * kMmaRows + row_of_sum(i % 4);
      if (i % 2 < Rows::kRows && row < Rows::kRows)
        keep(row, output_of_sum(i % 4), sums_[i / 4][i % 4]);
    }
    sums_ = {};
  }

 private:
  static constexpr int kGroups = (Rows::kRows + kMmaRows - 1) / kMmaRows;

  std::array<LaneSums<int>, kGroups> sums_{};
};

template <class Format, class Rows>
class StripSums<Format, Rows, false> {
 public:
  DTRANS_DEVICE void add(const Fragment<Format::kFragmentQuads>& fragment, const Rows& rows,
                         int block) {
    DTRANS_UNROLLED
    for (int part = 0; part < FloatWeights<Format>::kParts; ++part) {
      FloatWeights<Format> weights;
      weights.take(part, [&](int quad) { return fragment[quad]; });
      DTRANS_UNROLLED
      for (int row = 0; row < Rows::kRows; ++row) {
        const Quad operands = rows.operands(row, block, part * kOutputLanes + lane_member());
        sums_[row] = {weights.multiply_add(sums_[row][0], 0, operands),
                      weights.multiply_add(sums_[row][1], 1, operands)};
      }
    }
  }

  template <class Keep>
  DTRANS_DEVICE void flush(const Keep& keep) {
    DTRANS_UNROLLED
    for (int i = 0; i < 2 * Rows::kRows; ++i) {
      const float sum = warp_sum<kOutputLanes>(sums_[i / 2][i % 2]);
      if (lane_member() == 0) keep(i / 2, output_of_sum(i % 2 * 2), sum);
    }
    sums_ = {};
  }

 private:
  std::array<Pair<float>, Rows::kRows> sums_{};
};

/// A warp's run of fragments, with the next few always on their way to its registers.
template <class Format, int kQuadsAhead>
class WeightStream {
 public:
  using Weights = Fragment<Format::kFragmentQuads>;
  static constexpr int kQuads = Format::kFragmentQuads * kWarp;

  DTRANS_DEVICE WeightStream(const Quad* start, int count)
      : start_(start + this_lane()), count_(count) {
    DTRANS_UNROLLED
    for (int i = 0; i < kEarly; ++i) fetch(i, ahead_[i]);
  }

  /// Has the L2 cache fetch `bytes` more, while the kernel cannot multiply yet.
  DTRANS_DEVICE void prefetch(int bytes) const {
    const int first = kEarly * kQuads;
    const int quads = std::min(count_ * kQuads - first, bytes / static_cast<int>(sizeof(Quad)));
    if (quads > 0 && this_lane() == 0)
      prefetch_to_l2(start_ + first, quads * static_cast<int>(sizeof(Quad)));
  }

  [[nodiscard]] DTRANS_DEVICE bool is_empty() const { return count_ <= 0; }

  template <class Take>
  DTRANS_DEVICE void for_each(const Take& take) {
    DTRANS_UNROLLED
    for (int i = kEarly; i < kAhead; ++i) fetch(i, ahead_[i]);
    for (int first = 0; first < count_; first += kAhead) {
      DTRANS_UNROLLED
      for (int i = 0; i < kAhead; ++i) {
        if (first + i < count_) take(ahead_[i]);
        fetch(first + i + kAhead, ahead_[i]);
      }
    }
  }

 private:
  static constexpr int kAhead = std::max(kQuadsAhead / Format::kFragmentQuads, 1);
  // Fragments that are fetched before the prologue, which needs the other registers.
  static constexpr int kEarly = 4 / Format::kFragmentQuads;

  DTRANS_DEVICE void fetch(int index, Weights& weights) const {
    if (index >= count_) return;
    DTRANS_UNROLLED
    for (int quad = 0; quad < Format::kFragmentQuads; ++quad)
      weights[quad] = load_once(at(start_, index, kQuads, quad * kWarp));
  }

  const Quad* start_;
  int count_;
  std::array<Weights, kAhead> ahead_{};
};

/// `weight` multiplies each row's scale.
template <class Format, class Rows>
DTRANS_DEVICE void multiply_strips(const MatmulWork& work, float weight) {
  using Number = typename Format::Number;
  using Outputs = OutputPair<Format>;
  // A warp's sums for a strip are share `warp + strip`, which no other pair has. The padding puts
  // the rows that a warp stores at once in different banks.
  constexpr int kRowStride = kStrip + 4;
  __shared__ Shared<Number, (kRowWarps + kMostStrips - 1) * Rows::kRows * kRowStride> shares;
  constexpr int kPairs = kMostStrips * kStrip / 2;
  __shared__ Shared<typename Outputs::Constants, kPairs> constants;
  __shared__ Shared<typename Outputs::Floats, kRowThreads> parked;  // To spare registers.
  __shared__ typename Rows::Memory memory;
  const auto place = [](int share, int row) { return (share * Rows::kRows + row) * kRowStride; };

  const int first_strip = grid_column() * work.strips;
  const int strips = std::min(work.strips, work.outputs / kStrip - first_strip);
  const int run = (strips * work.blocks + kRowWarps - 1) / kRowWarps;
  const int first = this_warp() * run;
  using Stream = WeightStream<Format, Rows::kQuadsAhead>;
  Stream weights(at(work.weights, first_strip * work.blocks + first, Stream::kQuads),
                 std::min(run, strips * work.blocks - first));
  weights.prefetch(kPrefetchedBytes);
  if (work.gain != nullptr && this_thread() == 0 && grid_column() == 0)
    prefetch_to_l2(work.gain, work.blocks * kBlock * static_cast<int>(sizeof(float)));

  // For the epilogue, a thread has a pair of outputs in every fourth row.
  const int own_output = this_thread() % kPairs * 2;
  const int own_strip = own_output / kStrip;
  const int first_row = Rows::first();
  const Outputs outputs{work, first_strip * kStrip + own_output};
  if (this_thread() < strips * kStrip / 2) constants.store(this_thread(), outputs.load_constants());

  wait_for_earlier_kernels();
  const int row_count = own_strip < strips ? std::min(+Rows::kRows, work.rows - first_row) : 0;
  int row = this_thread() / kPairs;
  auto loaded = row < row_count ? outputs.load(first_row + row) : typename Outputs::Floats{};
  const Rows rows(work, memory);
  parked.store(this_thread(), loaded);

  StripSums<Format, Rows> sums;
  int share = this_warp() + first / work.blocks;
  int block = first % work.blocks;
  const auto flush = [&] {
    sums.flush([&](int its_row, int output, Number sum) {
      shares.store(place(share, its_row) + output, sum);
    });
  };
  weights.for_each([&](const auto& fragment) {
    sums.add(fragment, rows, block);
    if (++block < work.blocks) return;
    flush();
    ++share;
    block = 0;
  });
  let_next_kernel_start();
  if (block > 0 && !weights.is_empty()) flush();
  __syncthreads();

  const int first_warp = own_strip * work.blocks / run;
  const int last_warp = ((own_strip + 1) * work.blocks - 1) / run;
  loaded = parked.load(this_thread());
  while (row < row_count) {
    typename Outputs::Sums total{};
    for (int warp = first_warp; warp <= last_warp; ++warp) {
      const auto part = shares.template load<typename Outputs::Sums>(
          (place(warp + own_strip, row) + own_output % kStrip) / 2);
      total = {{total[0] + part[0], total[1] + part[1]}};
    }
    outputs.finish(first_row + row, weight * rows.scale(row), total, constants.load(own_output / 2),
                   loaded);
    row += kRowThreads / kPairs;
    if (row < row_count) loaded = outputs.load(first_row + row);
  }
}

template <class Format, class Rows>
__global__ void __launch_bounds__(kRowThreads, Rows::kResidentBlocks)
    stream_strips(const MatmulWork work) {
  multiply_strips<Format, Rows>(work, 1);
}

/// Each row of the grid is one expert of one row. Which weights it needs is not known any sooner.
template <class Format>
__global__ void __launch_bounds__(kRowThreads, 1) stream_experts(MatmulWork work) {
  wait_for_earlier_kernels();
  const int row = grid_row() / work.experts.chosen;
  const int rank = grid_row() % work.experts.chosen;
  const float* const route = row_of(work.experts.routes, row, rank);
  const int first = static_cast<int>(route[0]) * work.outputs;
  const bool is_down = work.experts.is_down;
  work.rows = 1;
  work.source.start = row_of(work.source, row, is_down ? rank * work.blocks * kBlock : 0);
  work.result.start =
      row_of(work.result, row, rank * work.outputs / (is_gated(work.epilogue) ? 2 : 1));
  work.weights = at(work.weights, first / kStrip, work.blocks * Format::kFragmentQuads * kWarp);
  work.scales += first;
  if (work.bias != nullptr) work.bias += first;
  multiply_strips<Format, FusedRow<Format>>(work, is_down ? route[numerics::kMostChosen] : 1);
}

}  // namespace dtrans::cuda
