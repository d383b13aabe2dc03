// base/numerics/recurrent.h, for Int8 or Float. A thread has one channel or one column of the
// state, and takes its rows in order. If no two rows share a slot, each has thread blocks of its
// own.
#pragma once

#include "devices/cuda/kernels/vector.h"

namespace dtrans::cuda {

/// Calls `step(row, next)` for this thread block's rows. Before each run of one slot's rows it
/// calls `open(slot, is_new)`, and after it `close(slot)`.
template <class Open, class Step, class Close>
DTRANS_DEVICE void for_each_run(const RecurrentWork& work, const Open& open, const Step& step,
                                const Close& close) {
  const int end = work.rows_share_slots ? work.rows : grid_row() + 1;
  int slot = -1;
  for (int row = grid_row(); row < end; ++row) {
    const Place place = work.places[row];
    if (place.slot != slot || place.position == 0) {
      if (slot >= 0) close(slot);
      slot = place.slot;
      open(slot, place.position == 0);
    }
    step(row, std::min(row + 1, end - 1));
  }
  close(slot);
}

/// The history is [taps - 1, channels]. In registers it ends with the latest input, however many
/// taps there are.
template <class Format>
__global__ void __launch_bounds__(kBlock) convolve(const ConvolutionWork work) {
  constexpr int kKept = numerics::kMostTaps - 1;
  const RecurrentWork& rows = work.rows;
  const int channel = grid_column() * kBlock + this_thread();
  const int unused = kKept + 1 - work.taps;
  let_next_kernel_start();
  std::array<float, kKept + 1> taps{};
  DTRANS_UNROLLED
  for (int i = 0; i <= kKept; ++i) {
    if (i >= unused) taps[i] = *at(work.weights, i - unused, work.channels, channel);
  }
  const float bias = work.bias != nullptr ? work.bias[channel] : 0;
  wait_for_earlier_kernels();

  std::array<float, kKept> history{};
  const auto for_each_kept = [&](int slot, const auto& call) {
    DTRANS_UNROLLED
    for (int i = 0; i < kKept; ++i) {
      if (i >= unused)
        call(history[i], *row_of(rows.states, slot, (i - unused) * work.channels + channel));
    }
  };
  float next_input = *row_of(rows.source, grid_row(), channel);
  const auto step = [&](int row, int next) {
    const float input = limited(next_input);
    next_input = *row_of(rows.source, next, channel);
    float sum = bias;
    DTRANS_UNROLLED
    for (int i = 0; i < kKept; ++i) {
      if (i >= unused) sum += taps[i] * history[i];
      history[i] = i + 1 < kKept ? history[(i + 1) % kKept] : input;
    }
    sum = limited(sum + taps[kKept] * input);
    *row_of(rows.result, row, channel) =
        work.has_silu ? Format::activate(rows.tables->silu, sum) : sum;
  };
  for_each_run(
      rows,
      [&](int slot, bool is_new) {
        for_each_kept(slot, [&](float& held, const float& kept) { held = is_new ? 0 : kept; });
      },
      step,
      [&](int slot) { for_each_kept(slot, [](const float& held, float& kept) { kept = held; }); });
}

/// A warp's 32 columns of one head's state, [key_size / 4, 32, 4], while it goes through a run.
class DeltaColumns {
 public:
  using Four = Vector<float, 4>;
  static constexpr int kMostFours = numerics::kLargestDeltaHead / 4;

  DTRANS_DEVICE void open(const float* kept, int fours, bool is_new) {
    for (int i = this_lane(); i < fours * kWarp; i += kWarp) {
      if (is_new) {
        state_.store(i, {});
      } else {
        state_.start_copy(i, reinterpret_cast<const Quad*>(kept) + i);
      }
    }
    commit_copies();
    wait_for_copies(0);
  }

  DTRANS_DEVICE void close(float* kept, int fours) const {
    for (int i = this_lane(); i < fours * kWarp; i += kWarp)
      store_vector(at(kept, i, 4), state_.load(i));
  }

  DTRANS_DEVICE void take(const float* query, const float* key, int fours) {
    __syncwarp();
    for (int i = this_lane(); i < fours; i += kWarp) {
      const auto limit = [](Four four) {
        return Four{{limited(four[0]), limited(four[1]), limited(four[2]), limited(four[3])}};
      };
      query_.store(i, limit(load_vector<4>(at(query, i, 4))));
      key_.store(i, limit(load_vector<4>(at(key, i, 4))));
    }
    __syncwarp();
  }

  /// numerics::delta_rule.
  DTRANS_DEVICE float step(int fours, float value, float decay, float beta) {
    float recalled = 0;
    DTRANS_UNROLLED_BY(8)
    for (int i = 0; i < fours; ++i) {
      const Four state = state_.load(i * kWarp + this_lane());
      const Four key = key_.load(i);
      DTRANS_UNROLLED
      for (int j = 0; j < 4; ++j) recalled += state[j] * key[j];
    }
    const float delta = limited(limited(limited(value) - limited(recalled) * decay) * beta);
    float output = 0;
    DTRANS_UNROLLED_BY(8)
    for (int i = 0; i < fours; ++i) {
      Four state = state_.load(i * kWarp + this_lane());
      const Four key = key_.load(i);
      const Four query = query_.load(i);
      DTRANS_UNROLLED
      for (int j = 0; j < 4; ++j) {
        state[j] = numerics::flushed(state[j] * decay + key[j] * delta);
        output += state[j] * query[j];
      }
      state_.store(i * kWarp + this_lane(), state);
    }
    return limited(output);
  }

 private:
  Shared<Four, kMostFours * kWarp> state_;
  Shared<Four, kMostFours> query_;
  Shared<Four, kMostFours> key_;
};

template <class Format>
__global__ void __launch_bounds__(kWarp) delta_rule(const DeltaWork work) {
  __shared__ DeltaColumns columns;
  const RecurrentWork& rows = work.rows;
  const compiler::DeltaRule& it = work.rule;
  const auto column = static_cast<std::size_t>(grid_column()) * kWarp + this_lane();
  const std::size_t head = column / it.value_size;
  const std::size_t first = head / (it.value_heads / it.key_heads) * it.key_size;
  const int fours = static_cast<int>(it.key_size / 4);
  const auto kept = [&](int slot) {
    return row_of(rows.states, slot, grid_column() * fours * 4 * kWarp);
  };
  let_next_kernel_start();
  if (this_lane() == 0)
    prefetch_to_l2(kept(rows.places[grid_row()].slot),
                   fours * kWarp * static_cast<int>(sizeof(Quad)));
  const float rate = work.rates[head];
  wait_for_earlier_kernels();

  const auto step = [&](int row, int /*next*/) {
    const float* const source = row_of(rows.source, row);
    const float value = source[it.first_value() + column];
    const float decay = source[it.first_decay() + head];
    const float beta = source[it.first_beta() + head];
    columns.take(source + first, source + it.first_key() + first, fours);
    row_of(rows.result, row)[column] = columns.step(
        fours, value, numerics::decay_of(decay, rate, rows.tables->exp2, rows.tables->log2),
        Format::sigmoid(rows.tables->silu, limited(beta)));
  };
  for_each_run(
      rows, [&](int slot, bool is_new) { columns.open(kept(slot), fours, is_new); }, step,
      [&](int slot) { columns.close(kept(slot), fours); });
}

}  // namespace dtrans::cuda
