#include "compiler/lowering/rope.h"

#include <cmath>
#include <numbers>

#include "base/numerics/elementary.h"
#include "compiler/lowering/rounding.h"

namespace dtrans::compiler {
namespace {

using Kind = model::RopeScaling::Kind;

// The share of a frequency that YaRN slows. It rises from the pair that turns `beta_fast` times in
// the original context, to the one that turns `beta_slow` times.
float yarn_ramp(const model::RopeSpec& rope, std::size_t size, std::size_t pair) {
  const model::RopeScaling& it = rope.scaling;
  const auto pair_that_turns = [&](double turns) {
    return static_cast<double>(size) *
           numerics::log(it.original_context / (turns * 2 * std::numbers::pi)) /
           (2 * numerics::log(rope.base));
  };
  double low = pair_that_turns(it.beta_fast);
  double high = pair_that_turns(it.beta_slow);
  low = std::max(it.truncates ? std::floor(low) : low, 0.0);
  high = std::min(it.truncates ? std::ceil(high) : high, static_cast<double>(size - 1));
  const double length = high == low ? 0.001 : high - low;
  return std::clamp(
      (static_cast<float>(pair) - static_cast<float>(low)) / static_cast<float>(length), 0.0F,
      1.0F);
}

// Rounded to f32 at the same steps as transformers, so that far positions rotate alike.
float frequency_of(const model::RopeSpec& rope, std::size_t size, std::size_t pair, float divisor) {
  const float power = static_cast<float>(2 * pair) / static_cast<float>(size);
  const auto period = static_cast<float>(numerics::pow(rope.base, power));
  const float frequency = 1 / period;
  const model::RopeScaling& scaling = rope.scaling;
  const auto factor = static_cast<float>(scaling.factor);
  if (scaling.kind == Kind::longrope) return 1 / (divisor * period);
  if (scaling.kind == Kind::yarn) {
    const float kept = 1 - yarn_ramp(rope, size, pair);
    return (1 / (factor * period) * (1 - kept) + frequency * kept) / divisor;
  }

  const float slowed = frequency / factor;
  const double periods = scaling.original_context * frequency / (2 * std::numbers::pi);
  if (scaling.kind != Kind::llama3 || periods <= scaling.low_frequency_factor)
    return slowed / divisor;
  if (periods >= scaling.high_frequency_factor) return frequency / divisor;
  const double blend = (periods - scaling.low_frequency_factor) /
                       (scaling.high_frequency_factor - scaling.low_frequency_factor);
  return static_cast<float>((1 - blend) * slowed + blend * frequency) / divisor;
}

}  // namespace

// The pairs that do not rotate get an angle of 0, so no device has a tail to handle.
void write_rope_table(const model::AttentionSpec& attention, const RopeTable& table,
                      Program& program) {
  const model::RopeSpec rope = attention.rope.value_or(model::RopeSpec());
  const std::size_t size = attention.rotated();
  const bool is_long = rope.scaling.kind == Kind::longrope &&
                       static_cast<double>(program.context) > rope.scaling.original_context;
  const std::vector<float>& divisors = is_long ? rope.long_divisors : rope.divisors;
  std::vector<float> frequencies(size / 2);
  for (std::size_t pair = 0; pair < size / 2; ++pair)
    frequencies[pair] = frequency_of(rope, size, pair, divisors.empty() ? 1 : divisors[pair]);
  for (std::size_t position = 0; position < program.context; ++position) {
    float* const row = program.at<float>(table.angles) + position * table.head_size;
    for (std::size_t pair = 0; pair < frequencies.size(); ++pair) {
      const auto [cos, sin] = numerics::cos_sin(static_cast<float>(position) * frequencies[pair]);
      row[2 * pair] = constant(cos * rope.magnitude, "RoPE");
      row[2 * pair + 1] = constant(sin * rope.magnitude, "RoPE");
    }
    for (std::size_t i = size; i < attention.head_size; i += 2) row[i] = 1;
  }
}

}  // namespace dtrans::compiler
