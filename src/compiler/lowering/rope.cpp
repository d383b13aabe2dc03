#include "compiler/lowering/rope.h"

#include <numbers>

#include "base/numerics/elementary.h"
#include "base/support/fail.h"
#include "base/support/utf8.h"
#include "compiler/lowering/rounding.h"

namespace dtrans::compiler {
namespace {

using Kind = model::RopeScaling::Kind;

// Rounded to f32 at the same steps as transformers, so that far positions rotate alike.
float frequency_of(const model::RopeSpec& rope, std::size_t head_size, std::size_t pair) {
  const float power = static_cast<float>(2 * pair) / static_cast<float>(head_size);
  const float frequency = 1 / static_cast<float>(numerics::pow(rope.base, power));

  const model::RopeScaling& scaling = rope.scaling;
  const float slowed = frequency / static_cast<float>(scaling.factor);
  if (scaling.kind != Kind::llama3) return slowed;

  const double periods = scaling.original_context * frequency / (2 * std::numbers::pi);
  if (periods <= scaling.low_frequency_factor) return slowed;
  if (periods >= scaling.high_frequency_factor) return frequency;
  const double blend = (periods - scaling.low_frequency_factor) /
                       (scaling.high_frequency_factor - scaling.low_frequency_factor);
  return static_cast<float>((1 - blend) * slowed + blend * frequency);
}

}  // namespace

void write_rope_table(const model::Model& model, const model::AttentionSpec& attention,
                      const RopeTable& table, Program& program) {
  const std::size_t head_size = attention.head_size;
  std::vector<float> divisors(head_size / 2, 1);
  if (model.rope_divisors.is_present()) divisors = model.rope_divisors.read_all();
  std::vector<float> frequencies;
  for (std::size_t pair = 0; pair < head_size / 2; ++pair) {
    if (divisors[pair] < 0.5F) {
      fail(ErrorKind::bad_input, "tensor {} holds {}, but must slow RoPE's frequencies",
           quote(model.rope_divisors.name), divisors[pair]);
    }
    frequencies.push_back(
        frequency_of(attention.rope.value_or(model::RopeSpec()), head_size, pair) / divisors[pair]);
  }
  for (std::size_t position = 0; position < program.context; ++position) {
    float* const row = program.at<float>(table.angles) + position * table.head_size;
    for (std::size_t pair = 0; pair < frequencies.size(); ++pair) {
      const auto [cos, sin] = numerics::cos_sin(static_cast<float>(position) * frequencies[pair]);
      row[2 * pair] = constant(cos, "RoPE");
      row[2 * pair + 1] = constant(sin, "RoPE");
    }
  }
}

}  // namespace dtrans::compiler
