#include "engine/compare.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <tuple>

#include "base/numerics/vector.h"
#include "base/support/counting.h"
#include "base/support/fail.h"
#include "dtrans/sampling.h"
#include "engine/cycle_counter.h"

namespace dtrans::engine {
namespace {

using compiler::Program;

Difference difference_at(const Program& program, const Outputs& outputs, std::size_t index,
                         float expected) {
  return {.operation = compiler::operation_name(program, outputs.operation),
          .layer = compiler::layer_of(program, outputs.operation),
          .position = outputs.position,
          .index = outputs.first_index + index,
          .expected = expected,
          .found = outputs.values[index]};
}

std::optional<Difference> compare_logits(const Program& program, std::size_t position,
                                         std::span<const float> expected,
                                         std::span<const float> found) {
  const auto bits = [](float value) { return std::bit_cast<std::uint32_t>(value); };
  const auto at = std::ranges::mismatch(expected, found, {}, bits, bits).in1;
  if (at == expected.end()) return std::nullopt;
  return difference_at(program, {program.operations.size() - 1, position, 0, found},
                       at - expected.begin(), *at);
}

// A device may flush a tiny value sooner or later than the specification does, since no result
// can see it, nor the sign of a zero.
bool is_same(float left, float right) {
  return left == right ||
         (std::fabs(left) < numerics::kLeastInput && std::fabs(right) < numerics::kLeastInput);
}

std::optional<Difference> compare_traces(const Program& program, const Comparison& devices,
                                         std::span<const Token> tokens, const Monitor& monitor) {
  using Place = std::pair<std::size_t, std::size_t>;  // The embedding wraps round to come first.
  const auto place_of = [](const Outputs& it) { return Place{it.position, it.operation + 1}; };

  std::map<Place, std::vector<float>> expected;
  devices.reference->feed(tokens, monitor, [&](const Outputs& outputs) {
    expected[place_of(outputs)].assign(outputs.values.begin(), outputs.values.end());
  });
  std::map<std::pair<Place, std::size_t>, Difference> differences;
  devices.tested.feed(tokens, monitor, [&](const Outputs& outputs) {
    const auto right = std::span(expected.at(place_of(outputs))).subspan(outputs.first_index);
    const auto at = std::ranges::mismatch(outputs.values, right, is_same);
    if (at.in1 == outputs.values.end()) return;
    differences.try_emplace({place_of(outputs), outputs.first_index},
                            difference_at(program, outputs, at.in2 - right.begin(), *at.in2));
  });
  if (differences.empty()) return std::nullopt;
  return differences.begin()->second;
}

// Runs the tokens again, in the same passes, and looks at every operation's outputs.
std::optional<Difference> locate(const Program& program, const Comparison& devices,
                                 std::span<const Token> tokens, std::size_t prompt_tokens,
                                 const Monitor& monitor) {
  const std::size_t length = equal_share(prompt_tokens, devices.tested.device().pass_rows());
  devices.tested.rewind(0);
  for (std::size_t first = 0; first < tokens.size(); first = devices.tested.position()) {
    const std::size_t end = std::max(std::min(first + length, prompt_tokens), first + 1);
    if (auto difference = compare_traces(program, devices, tokens.subspan(first, end - first),
                                         {.cancel = monitor.cancel}))
      return difference;
    report(monitor, {"finding the first difference", end, tokens.size(), Progress::Unit::tokens});
  }
  return std::nullopt;
}

}  // namespace

Verification compare(const Program& program, const Comparison& devices,
                     std::span<const Token> prompt, std::size_t new_tokens,
                     const Monitor& monitor) {
  Verification result;
  std::vector<Token> tokens(prompt.begin(), prompt.end());
  std::span<const Token> next = prompt;
  while (true) {
    const std::span<const float> expected = devices.trusted.feed(next, {.cancel = monitor.cancel});
    const std::span<const float> found =
        devices.tested.feed(next, result.steps == 0 ? monitor : Monitor{.cancel = monitor.cancel});
    if (result.steps++ == 0) start_decode(devices.tested.device());
    result.difference = compare_logits(program, tokens.size() - 1, expected, found);
    if (result.difference || result.steps >= new_tokens || tokens.size() == program.context) break;

    report(monitor, {"comparing", result.steps, new_tokens, Progress::Unit::tokens});
    tokens.push_back(dtrans::sample(expected, {}, tokens.size()));
    next = std::span(tokens).last(1);
  }
  report(monitor, {"comparing", result.steps, result.steps, Progress::Unit::tokens});
  result.accelerator = take_report(devices.tested.device(), result.steps - 1);

  result.can_locate = devices.reference != nullptr;
  if (!result.difference || !result.can_locate) return result;
  if (auto first = locate(program, devices, tokens, prompt.size(), monitor))
    result.difference = first;
  return result;
}

}  // namespace dtrans::engine
