#include "formats/jinja/budget.h"

#include "base/support/fail.h"

namespace dtrans::jinja {
namespace {

constexpr std::size_t kMostSteps = 2'000'000;
constexpr std::size_t kMostBytes = std::size_t{256} << 20;
constexpr std::size_t kDeepestRecursion = 400;

}  // namespace

Budget::Level::Level(Budget& budget) : budget_(budget) {
  if (++budget.steps_ > kMostSteps)
    fail(ErrorKind::limit, "it takes more than the limit of {} steps", kMostSteps);
  if (budget.depth_ == kDeepestRecursion)
    fail(ErrorKind::limit, "it recurses deeper than the limit of {}", kDeepestRecursion);
  ++budget.depth_;
}

void Budget::spend(std::size_t bytes) {
  bytes_ += bytes;
  if (bytes_ > kMostBytes)
    fail(ErrorKind::limit, "it handles more than the limit of {} MiB in all", kMostBytes >> 20);
}

void Budget::spend(const Arguments& arguments) {
  for (const Value& value : arguments.positional) spend(value.weight());
  for (const auto& [name, value] : arguments.named) spend(value.weight());
}

List Budget::elements(const Value& value) {
  List all = elements_of(value);
  // A character becomes a Text of its own.
  spend(all.size() * (value.is(Value::Type::text) ? 4 : 1) * sizeof(Value));
  return all;
}

}  // namespace dtrans::jinja
