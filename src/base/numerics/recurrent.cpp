#include "base/numerics/recurrent.h"

namespace dtrans::numerics {

float convolve(std::span<const float> taps, float bias, std::span<float> history, float input) {
  input = limited(input);
  float sum = bias;
  for (std::size_t i = 0; i < history.size(); ++i) {
    sum += taps[i] * history[i];
    history[i] = i + 1 < history.size() ? history[i + 1] : input;
  }
  return limited(sum + taps.back() * input);
}

float delta_rule(const DeltaInputs& inputs, float value, std::span<float> state) {
  float recalled = 0;
  for (std::size_t i = 0; i < state.size(); ++i) recalled += state[i] * limited(inputs.key[i]);
  const float delta =
      limited(limited(limited(value) - limited(recalled) * inputs.decay) * inputs.beta);
  float output = 0;
  for (std::size_t i = 0; i < state.size(); ++i) {
    // It gains less than 2^62 at each of 2^16 positions, so it needs no saturation.
    state[i] = flushed(state[i] * inputs.decay + limited(inputs.key[i]) * delta);
    output += state[i] * limited(inputs.query[i]);
  }
  return limited(output);
}

}  // namespace dtrans::numerics
