// The `vector` and `route` operations, for Int8 or Float.
#pragma once

#include "devices/cuda/kernels/formats.h"

namespace dtrans::cuda {

using numerics::limited;

inline constexpr int kVectorWarps = 16;

/// Zeros for a lane past `end`, so that its warp can stay whole.
DTRANS_DEVICE Slice<float> sum_of_terms(const VectorWork& work, int first, int end) {
  Slice<float> sum{};
  for (int term = 0; term < work.terms && first < end; ++term) {
    const auto values =
        load_vector<kSlice>(row_of(work.source, grid_row(), term * work.values + first));
    DTRANS_UNROLLED
    for (int i = 0; i < kSlice; ++i) sum[i] = limited(sum[i] + limited(values[i]));
  }
  return sum;
}

template <class Format>
DTRANS_DEVICE float combine(const VectorWork& work, float value, float second) {
  switch (work.combine) {
    case compiler::Combine::add: return value + second;
    case compiler::Combine::multiply: break;
    case compiler::Combine::sigmoid_gate: return value * Format::sigmoid(work.tables->silu, second);
    case compiler::Combine::silu_gate: return value * Format::activate(work.tables->silu, second);
  }
  return value * second;
}

/// All the steps after the norm's factor, for the slice at `first`.
template <class Format>
DTRANS_DEVICE void finish_slice(const VectorWork& work, int first, float factor,
                                Slice<float> values) {
  const int row = grid_row();
  const bool rotates = first < work.rope.values;
  const auto load = [](const float* place) {
    return place != nullptr ? load_vector<kSlice>(place) : Slice<float>{};
  };
  const Slice<float> gains = load(work.gain != nullptr ? work.gain + first : nullptr);
  const Slice<float> angles = load(rotates ? angles_of(work.rope, row, first) : nullptr);
  const Slice<float> second =
      load(work.second.start != nullptr ? row_of(work.second, row, first) : nullptr);
  const float scale = work.scale != nullptr ? *work.scale : 1;
  DTRANS_UNROLLED
  for (int i = 0; i < kSlice; i += 2) {
    Pair<float> pair = {values[i], values[i + 1]};
    if (work.gain != nullptr) pair = {pair[0] * factor * gains[i], pair[1] * factor * gains[i + 1]};
    if (rotates) pair = numerics::rope(pair[0], pair[1], angles[i], angles[i + 1]);
    DTRANS_UNROLLED
    for (int j = 0; j < 2; ++j) {
      float value = limited(pair[j]);
      if (work.second.start != nullptr)
        value = combine<Format>(work, value, limited(second[i + j]));
      values[i + j] = limited(value * scale);
    }
  }
  store_vector(row_of(work.result, row, first), values);
}

/// One group of one row. A thread writes only what it has read itself, so it can work in place.
template <class Format>
__global__ void __launch_bounds__(kVectorWarps* kWarp) vector_op(const VectorWork work) {
  __shared__ Shared<typename Format::Squares, kVectorWarps> all_squares;
  let_next_kernel_start();
  const int start = grid_column() * work.group;
  const int end = std::min(start + work.group, work.values);
  const int stride = warp_count() * kWarp * kSlice;
  const int own = start + this_thread() * kSlice;
  if (work.gain != nullptr && this_thread() == 0)
    prefetch_to_l2(work.gain + start, work.group * static_cast<int>(sizeof(float)));
  wait_for_earlier_kernels();

  const Slice<float> first_slice = sum_of_terms(work, own, end);
  const auto slice_at = [&](int first) {
    return first == own ? first_slice : sum_of_terms(work, first, end);
  };
  float factor = 1;
  if (work.gain != nullptr) {
    typename Format::Squares squares{};
    for (int done = 0; done < work.group; done += stride)
      squares += Format::squares_of(slice_at(own + done));
    squares = warp_sum(squares);
    if (this_lane() == 0) all_squares.store(this_warp(), squares);
    __syncthreads();
    squares = {};
    for (int warp = 0; warp < warp_count(); ++warp) squares += all_squares.load(warp);
    factor = Format::norm_factor(squares, work.norm, *work.tables);
  }
  for (int first = own; first < end; first += stride)
    finish_slice<Format>(work, first, factor, slice_at(first));
}

inline constexpr int kRouteWarps = 4;

/// numerics::route for one row. An expert's rank is the count of those that beat it.
template <class Format>
__global__ void __launch_bounds__(kRouteWarps* kWarp) route(const RouteWork work) {
  constexpr int kMostChosen = numerics::kMostChosen;
  __shared__ Shared<float, numerics::kMostExperts> scores;
  __shared__ Shared<float, numerics::kMostExperts> powers;
  __shared__ Shared<int, kMostChosen> order;
  let_next_kernel_start();
  wait_for_earlier_kernels();
  const auto for_own_experts = [&](const auto& call) {
    for (int expert = this_thread(); expert < work.experts; expert += kRouteWarps * kWarp)
      call(expert);
    __syncthreads();
  };
  for_own_experts([&](int expert) {
    scores.store(expert, limited(*row_of(work.scores, grid_column(), expert)));
  });
  for_own_experts([&](int expert) {
    const float score = scores.load(expert);
    float maximum = score;
    int rank = 0;
    for (int other = 0; other < work.experts; ++other) {
      const float its_score = scores.load(other);
      maximum = std::max(maximum, its_score);
      rank += its_score > score || (its_score == score && other < expert) ? 1 : 0;
    }
    if (rank < work.chosen) order.store(rank, expert);
    powers.store(expert, numerics::route_power(score, maximum, work.tables->exp2));
  });
  if (this_warp() > 0) return;

  float total = 0;
  for (int i = 0; i < (work.renormalises ? work.chosen : work.experts); ++i)
    total += powers.load(work.renormalises ? order.load(i) : i);
  const bool is_chosen = this_lane() < work.chosen;
  const int expert = is_chosen ? order.load(this_lane()) : 0;
  float* const routes = row_of(work.routes, grid_column(), this_lane());
  routes[0] = static_cast<float>(expert);
  routes[kMostChosen] =
      is_chosen ? powers.load(expert) * Format::reciprocal(total, *work.tables) : 0;
}

}  // namespace dtrans::cuda
