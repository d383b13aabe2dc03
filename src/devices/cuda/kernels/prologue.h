// What a matmul does to a row before it multiplies: the norm, and quantising.
#pragma once

#include "devices/cuda/kernels/formats.h"

namespace dtrans::cuda {

inline constexpr int kRowWarps = 16;
inline constexpr int kRowThreads = kRowWarps * kWarp;

/// A thread block of kRowThreads does one row.
template <class Format>
class Prologue {
 public:
  /// Calls `keep(index, slice)` with each slice of operands, and returns the row's exponent. All
  /// threads have met at a barrier since the last call.
  template <class Keep>
  DTRANS_DEVICE int run(const MatmulWork& work, int row, const Keep& keep) {
    const int slices = work.blocks * kBlockLanes;
    const float* const source =
        row_of(work.source, work.source_rows != nullptr ? work.source_rows[row] : row);
    typename Format::Squares squares{};
    int largest = numerics::kLeastExponent;
    for (int first = this_warp() * kWarp; first < slices; first += kRowThreads) {
      // Lanes past the end take zeros, so that the warp stays whole.
      const int index = first + this_lane();
      const auto load = [&](const float* values) {
        return index < slices ? load_vector<kSlice>(at(values, index, kSlice)) : Slice<float>{};
      };
      Slice<float> values = load(source);
      if (work.gain != nullptr) {
        const Slice<float> gains = load(work.gain);
        squares += Format::squares_of(values);
        DTRANS_UNROLLED
        for (int i = 0; i < kSlice; ++i) values[i] *= gains[i];
      }
      const auto made = Format::quantise(values, Rotation::hadamard);
      largest = std::max(largest, made.exponent);
      if (index >= slices) continue;
      keep(index, made.values);
      if (index % kBlockLanes == 0) exponents_.store(index / kBlockLanes, made.exponent);
    }
    largest = warp_max(largest);
    if (work.gain != nullptr) squares = warp_sum(squares);
    if (this_lane() == 0) {
      squares_.store(this_warp(), squares);
      largest_.store(this_warp(), largest);
    }
    __syncthreads();
    return warp_max<kRowWarps>(largest_.load(this_lane() % kRowWarps));
  }

  [[nodiscard]] DTRANS_DEVICE Rounding rounding(int row_exponent, int block) const {
    const int shift = std::min(row_exponent - exponents_.load(block), +numerics::kLongestShift);
    return {static_cast<int>(1U << shift >> 1), shift};
  }

  /// For a whole warp.
  [[nodiscard]] DTRANS_DEVICE float scale(const MatmulWork& work, int row_exponent) const {
    const float power = numerics::power_of_two(row_exponent);
    if (work.gain == nullptr) return power;
    const auto squares = warp_sum<kRowWarps>(squares_.load(this_lane() % kRowWarps));
    return power * Format::norm_factor(squares, work.norm, *work.tables);
  }

 private:
  Shared<typename Format::Squares, kRowWarps> squares_;
  Shared<int, kRowWarps> largest_;
  Shared<int, numerics::kLongestRow / kBlock> exponents_;
};

/// The prologue as a kernel of its own, with a thread block for each row.
template <class Format>
__global__ void __launch_bounds__(kRowThreads, 2) prepare(const MatmulWork work) {
  __shared__ Prologue<Format> prologue;
  let_next_kernel_start();
  wait_for_earlier_kernels();
  const int row = grid_column();
  auto* const operands = reinterpret_cast<typename Format::Operand*>(
      at(work.operands, row, work.blocks * Format::kOperandQuads));
  const int exponent = prologue.run(work, row, [&](int index, const auto& slice) {
    store_vector(at(operands, index, kSlice), slice);
  });
  for (int block = this_thread(); Format::kIsInteger && block < work.blocks; block += kRowThreads)
    at(work.roundings, block, kPassRows)[row] = prologue.rounding(exponent, block);
  if (this_warp() > 0) return;
  const float scale = prologue.scale(work, exponent);
  if (this_lane() == 0) work.row_scales[row] = scale;
}

}  // namespace dtrans::cuda
