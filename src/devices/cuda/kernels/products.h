// A warp's inner step: one strip's weights for one block of inputs, times some rows.
#pragma once

#include "devices/cuda/kernels/formats.h"

namespace dtrans::cuda {

/// The tensor cores take this many rows at once.
inline constexpr int kMmaRows = 8;

/// Lane 4g + t is in group g, and is its member t.
DTRANS_DEVICE int lane_group() { return this_lane() / kOutputLanes; }
DTRANS_DEVICE int lane_member() { return this_lane() % kOutputLanes; }

/// In the product of a strip and 8 rows, lane 4g + t has outputs g and g + 8 of rows 2t and 2t + 1.
template <class Number>
using LaneSums = std::array<Number, 4>;
DTRANS_DEVICE int output_of_sum(int index) { return lane_group() + index / 2 * kStrip / 2; }
DTRANS_DEVICE int row_of_sum(int index) { return 2 * lane_member() + index % 2; }

/// numerics::matmul_sum's step. Lane 4g + t gives quad t of row g's operands, and the roundings of
/// its own two rows. The products start from the half that rounds them.
template <class Format>
DTRANS_DEVICE void add_integer_block(LaneSums<int>& sums,
                                     const Fragment<Format::kFragmentQuads>& weights,
                                     const Quad& operands, const Vector<Rounding, 2>& roundings) {
  LaneSums<int> products = {roundings[0].half, roundings[1].half, roundings[0].half,
                            roundings[1].half};
  products = mma(Format::weights_for(weights, 0), {operands.words[0], operands.words[1]}, products);
  products = mma(Format::weights_for(weights, 1), {operands.words[2], operands.words[3]}, products);
  DTRANS_UNROLLED
  for (int i = 0; i < 4; ++i) sums[i] += products[i] >> roundings[i % 2].shift;
}

/// In the float types, a fragment meets four quads of operands. These are the weights that meet one
/// of them, for each of the fragment's two outputs.
template <class Format>
class FloatWeights {
 public:
  static constexpr int kParts = 4;

  /// `load(i)` gives quad `i` of the fragment.
  template <class Load>
  DTRANS_DEVICE void take(int part, const Load& load) {
    constexpr int kQuads = Format::kFragmentQuads / kParts;
    constexpr int kInWord = 2 / kQuads;
    DTRANS_UNROLLED
    for (int quad = 0; quad < kQuads; ++quad) {
      const Quad loaded = load(part * kQuads + quad);
      DTRANS_UNROLLED
      for (int i = 0; i < 4 * kInWord; ++i) {
        const int word = i / kInWord;
        weights_[word % 2][(quad * 2 + word / 2) * kInWord + i % kInWord] =
            Format::widen(loaded.words[word], i % kInWord);
      }
    }
  }

  [[nodiscard]] DTRANS_DEVICE float multiply_add(float sum, int output,
                                                 const Quad& operands) const {
    DTRANS_UNROLLED
    for (int i = 0; i < 4; ++i)
      sum = fmaf(weights_[output][i], std::bit_cast<float>(operands.words[i]), sum);
    return sum;
  }

 private:
  Pair<std::array<float, 4>> weights_;
};

}  // namespace dtrans::cuda
