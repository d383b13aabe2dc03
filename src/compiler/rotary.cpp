#include "compiler/rotary.h"

#include <numbers>

#include "compiler/rounding.h"
#include "numerics/elementary.h"

namespace dtrans::compiler {
namespace {

using Kind = model::RotaryScaling::Kind;

// Rounded to f32 at the same steps as transformers, so that far positions turn alike.
float frequency_of(const model::Shape& shape, std::size_t pair) {
  const float power = static_cast<float>(2 * pair) / static_cast<float>(shape.head_size);
  const float frequency = 1 / static_cast<float>(numerics::pow(shape.rotary_base, power));

  const model::RotaryScaling& scaling = shape.rotary_scaling;
  const float slowed = frequency / static_cast<float>(scaling.factor);
  if (scaling.kind != Kind::llama3) return slowed;

  const double turns = scaling.original_context * frequency / (2 * std::numbers::pi);
  if (turns <= scaling.low_frequency_factor) return slowed;
  if (turns >= scaling.high_frequency_factor) return frequency;
  const double blend = (turns - scaling.low_frequency_factor) /
                       (scaling.high_frequency_factor - scaling.low_frequency_factor);
  return static_cast<float>((1 - blend) * slowed + blend * frequency);
}

}  // namespace

void write_rotary(const model::Shape& shape, Program& program) {
  std::vector<float> frequencies;
  for (std::size_t pair = 0; pair < shape.head_size / 2; ++pair) {
    frequencies.push_back(frequency_of(shape, pair));
  }
  for (std::size_t position = 0; position < program.context; ++position) {
    float* const row = program.at<float>(program.rotary) + position * program.head_size;
    for (std::size_t pair = 0; pair < frequencies.size(); ++pair) {
      const auto [cos, sin] = numerics::cos_sin(static_cast<float>(position) * frequencies[pair]);
      row[2 * pair] = constant(cos, "rotary");
      row[2 * pair + 1] = constant(sin, "rotary");
    }
  }
}

}  // namespace dtrans::compiler
