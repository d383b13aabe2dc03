#include "compiler/lowering/rotary.h"

#include <numbers>

#include "base/numerics/elementary.h"
#include "base/support/fail.h"
#include "base/support/utf8.h"
#include "compiler/lowering/rounding.h"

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

void write_rotary(const model::Model& model, Program& program) {
  const model::Shape& shape = model.shape;
  std::vector<float> divisors(shape.head_size / 2, 1);
  if (model.rotary_divisors.is_present()) divisors = model.rotary_divisors.read_all();
  std::vector<float> frequencies;
  for (std::size_t pair = 0; pair < shape.head_size / 2; ++pair) {
    if (divisors[pair] < 0.5F) {
      fail(ErrorKind::bad_input, "tensor {} holds {}, but must slow the rotary frequencies",
           quote(model.rotary_divisors.name), divisors[pair]);
    }
    frequencies.push_back(frequency_of(shape, pair) / divisors[pair]);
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
