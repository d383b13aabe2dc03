// base/numerics/recurrent.h on vectors, bit for bit. See target.h.
#pragma once

namespace dtrans::cpu::DTRANS_ISA {

/// 64 channels of every row. Their history is [taps - 1, 64].
template <class Format>
void convolve(const RecurrentWork& work, const compiler::Convolution& it, std::size_t block) {
  const float* const taps = work.program.at<float>(it.weights) + block * kBlock;
  const float* const bias = work.program.at<float>(it.bias);
  const std::size_t kept = it.taps - 1;
  for (std::size_t row = 0; row < work.rows.size(); ++row) {
    float* const history = work.state_of(row) + block * kept * kBlock;
    // With one tap there is no state, and `history` may be null.
    if (kept > 0 && work.rows[row].position == 0)
      std::memset(history, 0, kept * kBlock * sizeof(float));
    float* const values = work.result + row * work.result_stride + block * kBlock;
    prefetch_block(values + 4 * work.result_stride);
    for (std::size_t i = 0; i < kBlock; i += kLanes) {
      const F32 input = limited(load<F32>(values + i));
      F32 sum = bias != nullptr ? load<F32>(bias + block * kBlock + i) : F32{};
      for (std::size_t tap = 0; tap < kept; ++tap) {
        float* const past = history + tap * kBlock + i;
        sum += load<F32>(taps + tap * it.channels + i) * load<F32>(past);
        store(past, tap + 1 < kept ? load<F32>(past + kBlock) : input);
      }
      sum = limited(sum + load<F32>(taps + kept * it.channels + i) * input);
      store(values + i, it.has_silu ? Format::activate(numerics::kSilu, sum) : sum);
    }
  }
}

/// So many of a state's columns go together: their sums and deltas then fit the registers.
inline constexpr std::size_t kDeltaVectors = 4;
inline constexpr std::size_t kDeltaColumns = kDeltaVectors * kLanes;

struct DeltaHead {
  std::array<float, numerics::kLargestDeltaHead> query;
  std::array<float, numerics::kLargestDeltaHead> key;
  std::size_t size;
  float decay;
  float beta;
};

/// The state is [key_size, kDeltaColumns].
DTRANS_INLINE void step_columns(const DeltaHead& head, const float* values, float* state,
                                float* result) {
  std::array<F32, kDeltaVectors> deltas{};
  for (std::size_t i = 0; i < head.size; ++i) {
    // The next columns follow, and a token reads them from memory.
    __builtin_prefetch(state + (head.size + i) * kDeltaColumns);
    DTRANS_UNROLL
    for (std::size_t v = 0; v < kDeltaVectors; ++v)
      deltas[v] += load<F32>(state + i * kDeltaColumns + v * kLanes) * head.key[i];
  }
  DTRANS_UNROLL
  for (std::size_t v = 0; v < kDeltaVectors; ++v) {
    const F32 value = limited(load<F32>(values + v * kLanes));
    deltas[v] = limited(limited(value - limited(deltas[v]) * head.decay) * head.beta);
  }

  std::array<F32, kDeltaVectors> outputs{};
  for (std::size_t i = 0; i < head.size; ++i) {
    __builtin_prefetch(state + (head.size + i) * kDeltaColumns + kDeltaColumns / 2);
    DTRANS_UNROLL
    for (std::size_t v = 0; v < kDeltaVectors; ++v) {
      float* const place = state + i * kDeltaColumns + v * kLanes;
      const F32 updated = flushed(load<F32>(place) * head.decay + head.key[i] * deltas[v]);
      store(place, updated);
      outputs[v] += updated * head.query[i];
    }
  }
  DTRANS_UNROLL
  for (std::size_t v = 0; v < kDeltaVectors; ++v) store(result + v * kLanes, limited(outputs[v]));
}

/// 64 columns of one head, for every row.
template <class Format>
void delta_rule(const RecurrentWork& work, const compiler::DeltaRule& it, std::size_t block) {
  const std::size_t index = block * kBlock / it.value_size;
  const std::size_t first = index / (it.value_heads / it.key_heads) * it.key_size;
  const float rate = work.program.at<float>(it.rates)[index];
  DeltaHead head;
  head.size = it.key_size;
  for (std::size_t row = 0; row < work.rows.size(); ++row) {
    const float* const source = work.source + row * work.source_stride;
    for (std::size_t i = 0; i < it.key_size; i += kLanes) {
      for (const std::size_t place : {first + i, it.first_key() + first + i})
        __builtin_prefetch(source + work.source_stride + place);
      store(&head.query[i], limited(load<F32>(source + first + i)));
      store(&head.key[i], limited(load<F32>(source + it.first_key() + first + i)));
    }
    prefetch_block(source + work.source_stride + it.first_value() + block * kBlock);
    head.decay = numerics::decay_of(source[it.first_decay() + index], rate);
    head.beta =
        Format::sigmoid(numerics::kSilu, limited(splat(source[it.first_beta() + index])))[0];

    float* const state = work.state_of(row) + block * kBlock * it.key_size;
    if (work.rows[row].position == 0) std::memset(state, 0, kBlock * it.key_size * sizeof(float));
    for (std::size_t column = 0; column < kBlock; column += kDeltaColumns) {
      step_columns(head, source + it.first_value() + block * kBlock + column,
                   state + column * it.key_size,
                   work.result + row * work.result_stride + block * kBlock + column);
    }
  }
}

}  // namespace dtrans::cpu::DTRANS_ISA
