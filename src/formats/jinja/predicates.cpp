// Jinja's tests, as in `content is string`.
#include "base/support/fail.h"
#include "base/support/utf8.h"
#include "formats/jinja/builtins.h"
#include "formats/jinja/operators.h"

namespace dtrans::jinja {
namespace {

const std::map<std::string_view, Value::Type> kTypeTests = {
    {"undefined", Value::Type::undefined}, {"none", Value::Type::none},
    {"boolean", Value::Type::boolean},     {"integer", Value::Type::integer},
    {"float", Value::Type::real},          {"string", Value::Type::text},
    {"mapping", Value::Type::dict},        {"callable", Value::Type::function},
};

const std::map<std::string_view, std::string_view> kComparisonTests = {
    {"eq", "=="}, {"==", "=="}, {"equalto", "=="}, {"ne", "!="},         {"!=", "!="}, {"in", "in"},
    {"lt", "<"},  {"<", "<"},   {"lessthan", "<"}, {"le", "<="},         {"<=", "<="}, {"gt", ">"},
    {">", ">"},   {"ge", ">="}, {">=", ">="},      {"greaterthan", ">"},
};

bool leaves_remainder(const Value& number, const Value& divisor) {
  return apply_operator("%", number, divisor).is_true();
}

bool has_only_case(const Text& text, Case wanted, Case other) {
  return change_case(text, wanted).bytes() == text.bytes() &&
         change_case(text, other).bytes() != text.bytes();
}

}  // namespace

bool apply_test(std::string_view name, const Value& operand, const Arguments& arguments) {
  using Type = Value::Type;
  if (const auto it = kTypeTests.find(name); it != kTypeTests.end()) return operand.is(it->second);
  if (name == "defined") return !operand.is(Type::undefined);
  if (name == "number") return operand.is_number();
  if (name == "true" || name == "false")
    return operand.is(Type::boolean) && operand.is_true() == (name == "true");
  if (name == "iterable" || name == "sequence") {
    return operand.is(Type::text) || operand.is(Type::list) || operand.is(Type::dict) ||
           operand.is(Type::undefined);
  }

  const Value other = arguments.get(0, "other");
  arguments.budget.spend(operand.weight() + other.weight());
  if (const auto it = kComparisonTests.find(name); it != kComparisonTests.end())
    return apply_operator(it->second, operand, other).is_true();
  if (name == "sameas") return operand.type() == other.type() && are_equal(operand, other);
  if (name == "odd" || name == "even")
    return leaves_remainder(operand, std::int64_t{2}) == (name == "odd");
  if (name == "divisibleby") return !leaves_remainder(operand, other);
  if (name == "lower") return has_only_case(to_text(operand), Case::lower, Case::upper);
  if (name == "upper") return has_only_case(to_text(operand), Case::upper, Case::lower);
  fail(ErrorKind::unsupported, "dtrans lacks the test {}", quote(name));
}

}  // namespace dtrans::jinja
