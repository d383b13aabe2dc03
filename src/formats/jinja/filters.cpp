#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/support/fail.h"
#include "base/support/strings.h"
#include "base/support/utf8.h"
#include "formats/jinja/builtins.h"
#include "formats/jinja/json.h"
#include "formats/jinja/operators.h"

namespace dtrans::jinja {
namespace {

using Filter = Value (*)(const Value& operand, const Arguments& given);

Arguments arguments_from(const Arguments& given, std::size_t first) {
  const auto skipped = static_cast<std::ptrdiff_t>(std::min(first, given.positional.size()));
  return {given.budget, {given.positional.begin() + skipped, given.positional.end()}, given.named};
}

// Follows a path such as "function.name". Without a path, returns the element itself.
Value follow(Value element, const Value& path, Budget& budget) {
  if (path.is_absent()) return element;
  const Text dot(".");
  budget.spend(path.weight());
  for (const Text& step : split(to_text(path), &dot, SIZE_MAX)) {
    const auto index = parse_number<std::int64_t>(step.bytes());
    budget.spend(element.is(Value::Type::text) ? element.weight() : sizeof(Value));
    element = item_of(element, index ? Value(*index) : Value(step));
  }
  return element;
}

// Each element with what it is compared by: an attribute, in lower case unless case matters.
std::vector<Dict::Entry> keyed(const List& elements, const Value& path, const Value& minds_case,
                               Budget& budget) {
  std::vector<Dict::Entry> pairs;
  for (const Value& element : elements) {
    Value key = follow(element, path, budget);
    if (key.is(Value::Type::text) && !minds_case.is_true())
      key = change_case(key.text(), Case::lower);
    pairs.emplace_back(std::move(key), element);
  }
  return pairs;
}

// A multimap keeps equal keys in order, as Python's sort does.
List sorted(const std::vector<Dict::Entry>& pairs, bool is_reversed) {
  const auto precedes = [&](const Value& one, const Value& other) {
    return is_reversed ? is_less(other, one) : is_less(one, other);
  };
  List elements;
  for (const auto& [key, element] : std::multimap(pairs.begin(), pairs.end(), precedes))
    elements.push_back(element);
  return elements;
}

Value sort(const Value& operand, const Arguments& given) {
  return sorted(keyed(given.budget.elements(operand), given.get(2, "attribute"),
                      given.get(1, "case_sensitive"), given.budget),
                given.get(0, "reverse").is_true());
}

Value sort_items(const Value& operand, const Arguments& given) {
  const std::int64_t place = to_text(given.get(1, "by")).bytes() == "value" ? 1 : 0;
  return sorted(
      keyed(items_of(operand.dict()), place, given.get(0, "case_sensitive"), given.budget),
      given.get(2, "reverse").is_true());
}

std::vector<Dict::Entry> keyed(const Value& operand, const Arguments& given) {
  return keyed(given.budget.elements(operand), given.get(1, "attribute"),
               given.get(0, "case_sensitive"), given.budget);
}

template <bool kIsLargest>
Value extreme(const Value& operand, const Arguments& given) {
  return item_of(sorted(keyed(operand, given), kIsLargest), std::int64_t{0});
}

Value unique(const Value& operand, const Arguments& given) {
  Dict seen;
  List kept;
  for (const auto& [key, element] : keyed(operand, given)) {
    if (!seen.has(key)) kept.push_back(element);
    seen.set(key, true);
  }
  return kept;
}

template <bool kKeeps, bool kByAttribute>
Value select(const Value& operand, const Arguments& given) {
  constexpr std::size_t kTestPlace = kByAttribute ? 1 : 0;
  const Value test = given.get(kTestPlace, "");
  const Arguments rest = arguments_from(given, kTestPlace + 1);
  List kept;
  for (const Value& element : operand.is_true() ? given.budget.elements(operand) : List()) {
    const Value tested = kByAttribute ? follow(element, given.get(0, ""), given.budget) : element;
    const bool passes =
        test.is_absent() ? tested.is_true() : apply_test(test.text().bytes(), tested, rest);
    if (passes == kKeeps) kept.push_back(element);
  }
  return kept;
}

Value map(const Value& operand, const Arguments& given) {
  const Arguments rest = arguments_from(given, 1);
  List mapped;
  for (const Value& element : operand.is_true() ? given.budget.elements(operand) : List()) {
    if (given.positional.empty()) {
      const Value found = follow(element, given.get(0, "attribute"), given.budget);
      mapped.push_back(found.is(Value::Type::undefined) ? given.get(0, "default", found) : found);
    } else {
      mapped.push_back(apply_filter(given.positional[0].text().bytes(), element, rest));
    }
  }
  return mapped;
}

Value joined(const Value& operand, const Arguments& given) {
  List parts = given.budget.elements(operand);
  for (Value& part : parts) part = follow(part, given.get(1, "attribute"), given.budget);
  return join(parts, to_text(given.get(0, "d")));
}

Value sum(const Value& operand, const Arguments& given) {
  Value total = given.get(1, "start", std::int64_t{0});
  for (const Value& element : given.budget.elements(operand)) {
    total = apply_operator("+", total, follow(element, given.get(0, "attribute"), given.budget));
    given.budget.spend(total.weight());
  }
  return total;
}

Text indentation_of(const Value& width) {
  return (width.is_whole() ? apply_operator("*", Text(" "), width) : width).text();
}

Value indent(const Value& operand, const Arguments& given) {
  const Text margin = indentation_of(given.get(0, "width", std::int64_t{4}));
  const Text newline("\n");
  const std::vector<Text> lines = split(operand.text(), &newline, SIZE_MAX);
  Text text;
  for (const Text& line : lines) {
    const bool is_first = &line == lines.data();
    if (!is_first) text.append(newline);
    if (is_first ? given.get(1, "first").is_true()
                 : !line.empty() || given.get(2, "blank").is_true())
      text.append(margin);
    text.append(line);
  }
  return text;
}

// transformers has its own `tojson`, with these arguments and no escapes for HTML.
Value as_json(const Value& operand, const Arguments& given) {
  JsonStyle style{.sorts_keys = given.get(3, "sort_keys").is_true(),
                  .is_ascii = given.get(0, "ensure_ascii").is_true()};
  if (const Value width = given.get(1, "indent"); !width.is_absent()) {
    style.indent = indentation_of(width);
    style.item_separator = Text(",");
  }
  if (const Value separators = given.get(2, "separators"); !separators.is_absent()) {
    style.item_separator = item_of(separators, std::int64_t{0}).text();
    style.key_separator = item_of(separators, std::int64_t{1}).text();
  }
  return to_json(operand, style);
}

Value escape(const Value& operand, const Arguments& /*given*/) {
  Text text = to_text(operand);
  for (const auto& [from, to] :
       {std::pair("&", "&amp;"), {"<", "&lt;"}, {">", "&gt;"}, {"'", "&#39;"}, {"\"", "&#34;"}})
    text = replace(text, Text(from), Text(to), SIZE_MAX);
  return text;
}

std::optional<double> number_in(const Value& value) {
  if (value.is_number()) return value.real();
  if (!value.is(Value::Type::text)) return std::nullopt;
  return parse_number<double>(strip(value.text()).bytes());
}

Value as_integer(const Value& operand, const Arguments& given) {
  if (operand.is_whole()) return operand.integer();
  const std::optional<double> number = number_in(operand);
  if (number && std::abs(*number) < 0x1p63) return static_cast<std::int64_t>(*number);
  return given.get(0, "default", std::int64_t{0});
}

Value as_real(const Value& operand, const Arguments& given) {
  const std::optional<double> number = number_in(operand);
  return number ? Value(*number) : given.get(0, "default", 0.0);
}

Value rounded(const Value& operand, const Arguments& given) {
  const auto digits = std::clamp<std::int64_t>(given.get(0, "precision", false).integer(), 0, 20);
  if (const Value method = given.get(1, "method"); !method.is_absent()) {
    const double scale = std::pow(10, digits);
    if (method.text().bytes() == "ceil") return std::ceil(operand.real() * scale) / scale;
    if (method.text().bytes() == "floor") return std::floor(operand.real() * scale) / scale;
  }
  if (operand.is_whole()) return operand;
  return parse_number<double>(fmt::format("{:.{}f}", operand.real(), digits)).value_or(0);
}

const std::map<std::string_view, Filter> kFilters = {
    {"abs",
     [](const Value& it, const Arguments&) {
       return it.real() < 0 ? apply_operator("-", std::int64_t{0}, it) : it;
     }},
    {"dictsort", sort_items},
    {"e", escape},
    {"escape", escape},
    {"first",
     [](const Value& it, const Arguments& given) {
       return item_of(given.budget.elements(it), std::int64_t{0});
     }},
    {"float", as_real},
    {"format",
     [](const Value& it, const Arguments& given) {
       return apply_operator("%", to_text(it), Value::tuple(given.positional));
     }},
    {"indent", indent},
    {"int", as_integer},
    {"items",
     [](const Value& it, const Arguments&) -> Value {
       return it.is(Value::Type::undefined) ? List() : items_of(it.dict());
     }},
    {"join", joined},
    {"last",
     [](const Value& it, const Arguments& given) {
       return item_of(given.budget.elements(it), std::int64_t{-1});
     }},
    {"list",
     [](const Value& it, const Arguments& given) -> Value { return given.budget.elements(it); }},
    {"map", map},
    {"max", extreme<true>},
    {"min", extreme<false>},
    {"reject", select<false, false>},
    {"rejectattr", select<false, true>},
    {"reverse", [](const Value& it,
                   const Arguments&) { return slice_of(it, nullptr, nullptr, std::int64_t{-1}); }},
    {"round", rounded},
    {"safe", [](const Value& it, const Arguments&) -> Value { return to_text(it); }},
    {"select", select<true, false>},
    {"selectattr", select<true, true>},
    {"sort", sort},
    {"string", [](const Value& it, const Arguments&) -> Value { return to_text(it); }},
    {"sum", sum},
    {"tojson", as_json},
    {"unique", unique},
};

// Filters that are a string's method.
const std::map<std::string_view, std::string_view> kMethodFilters = {
    {"capitalize", "capitalize"}, {"lower", "lower"}, {"replace", "replace"},
    {"title", "title"},           {"trim", "strip"},  {"upper", "upper"},
};

std::size_t length_of(const Value& value, Budget& budget) {
  if (value.is(Value::Type::undefined)) return 0;
  if (value.is(Value::Type::dict)) return value.dict().entries().size();
  if (!value.is(Value::Type::text)) return value.list().size();
  budget.spend(value.weight());
  return value.text().boundaries().size() - 1;
}

}  // namespace

Value apply_filter(std::string_view name, const Value& operand, const Arguments& arguments) {
  const Budget::Level level(arguments.budget);  // `map` can apply `map`.
  // Templates ask these of all the messages, for each message, so they must cost little.
  if (name == "length" || name == "count") return length_of(operand, arguments.budget);
  if (name == "default" || name == "d") {
    const bool is_missing = arguments.get(1, "boolean").is_true()
                                ? !operand.is_true()
                                : operand.is(Value::Type::undefined);
    return is_missing ? arguments.get(0, "default_value", Text()) : operand;
  }

  if (const auto method = kMethodFilters.find(name); method != kMethodFilters.end())
    return method_of(to_text(operand), method->second).call(arguments);
  const auto filter = kFilters.find(name);
  if (filter == kFilters.end())
    fail(ErrorKind::unsupported, "dtrans lacks the filter {}", quote(name));
  arguments.budget.spend(arguments);
  Value result = filter->second(operand, arguments);
  arguments.budget.spend(operand.weight() + result.weight());
  return result;
}

}  // namespace dtrans::jinja
