#include <algorithm>

#include "base/support/fail.h"
#include "formats/jinja/builtins.h"

namespace dtrans::jinja {
namespace {

using Method = Value (*)(const Value& self, const Arguments& given);
using Methods = std::map<std::string_view, Method>;

const Text* text_or_null(const Value& value) { return value.is_absent() ? nullptr : &value.text(); }

// A negative count means no limit.
std::size_t count_at(const Arguments& given, std::size_t place, std::string_view name) {
  const std::int64_t count = given.get(place, name, std::int64_t{-1}).integer();
  return count < 0 ? SIZE_MAX : count;
}

template <Side kSide>
Value stripped(const Value& self, const Arguments& given) {
  return strip(self.text(), text_or_null(given.get(0, "chars")), kSide);
}

template <Case kCase>
Value recased(const Value& self, const Arguments& /*given*/) {
  return change_case(self.text(), kCase);
}

template <Side kSide>
Value has_affix(const Value& self, const Arguments& given) {
  const Value wanted = given.get(0, "");
  const std::string& text = self.text().bytes();
  return std::ranges::any_of(wanted.is_tuple() ? wanted.list() : List{wanted},
                             [&](const Value& it) {
                               return kSide == Side::left ? text.starts_with(it.text().bytes())
                                                          : text.ends_with(it.text().bytes());
                             });
}

Value pieces_of(const Value& self, const Arguments& given) {
  const std::vector<Text> pieces =
      split(self.text(), text_or_null(given.get(0, "sep")), count_at(given, 1, "maxsplit"));
  return List(pieces.begin(), pieces.end());
}

Value pieces_from_right(const Value& self, const Arguments& given) {
  const Value separator = given.get(0, "sep");
  const std::vector<Text> pieces = split(self.text(), &separator.text(), SIZE_MAX);
  const auto kept =
      static_cast<std::ptrdiff_t>(std::min(count_at(given, 1, "maxsplit"), pieces.size() - 1));
  List result{join(List(pieces.begin(), pieces.end() - kept), separator.text())};
  result.insert(result.end(), pieces.end() - kept, pieces.end());
  return result;
}

Value lines_of(const Value& self, const Arguments& /*given*/) {
  const Text newline("\n");
  std::vector<Text> lines =
      split(replace(self.text(), Text("\r\n"), newline, SIZE_MAX), &newline, SIZE_MAX);
  if (lines.back().empty()) lines.pop_back();
  return List(lines.begin(), lines.end());
}

Value first_index(const Value& self, const Arguments& given) {
  const std::size_t found = self.text().find(given.get(0, "").text().bytes());
  if (found == std::string::npos) return std::int64_t{-1};
  return self.text().part(0, found).boundaries().size() - 1;
}

// Only empty braces.
Value formatted(const Value& self, const Arguments& given) {
  const Text braces("{}");
  const std::vector<Text> pieces = split(self.text(), &braces, SIZE_MAX);
  if (pieces.size() != given.positional.size() + 1 || !given.named.empty())
    fail(ErrorKind::unsupported, "format takes only empty braces, with a value for each");
  Text text = pieces[0];
  for (std::size_t i = 1; i < pieces.size(); ++i) {
    text.append(to_text(given.positional[i - 1]));
    text.append(pieces[i]);
  }
  return text;
}

const Methods kTextMethods = {
    {"strip", stripped<Side::both>},
    {"lstrip", stripped<Side::left>},
    {"rstrip", stripped<Side::right>},
    {"lower", recased<Case::lower>},
    {"upper", recased<Case::upper>},
    {"capitalize", recased<Case::capitalised>},
    {"title", recased<Case::title>},
    {"startswith", has_affix<Side::left>},
    {"endswith", has_affix<Side::right>},
    {"split", pieces_of},
    {"rsplit", pieces_from_right},
    {"splitlines", lines_of},
    {"find", first_index},
    {"format", formatted},
    {"count",
     [](const Value& self, const Arguments& given) -> Value {
       return split(self.text(), &given.get(0, "").text(), SIZE_MAX).size() - 1;
     }},
    {"replace",
     [](const Value& self, const Arguments& given) -> Value {
       return replace(self.text(), given.get(0, "old").text(), given.get(1, "new").text(),
                      count_at(given, 2, "count"));
     }},
    {"join",
     [](const Value& self, const Arguments& given) -> Value {
       return join(given.budget.elements(given.get(0, "")), self.text());
     }},
};

const Methods kDictMethods = {
    {"items", [](const Value& self, const Arguments&) -> Value { return items_of(self.dict()); }},
    {"keys", [](const Value& self, const Arguments&) -> Value { return elements_of(self); }},
    {"values",
     [](const Value& self, const Arguments&) -> Value {
       List values;
       for (const auto& [key, value] : self.dict().entries()) values.push_back(value);
       return values;
     }},
    {"get",
     [](const Value& self, const Arguments& given) {
       const Value key = given.get(0, "");
       return self.dict().has(key) ? self.dict().get(key) : given.get(1, "", nullptr);
     }},
};

}  // namespace

Value method_of(const Value& object, std::string_view name) {
  if (!object.is(Value::Type::text) && !object.is(Value::Type::dict)) return {};
  const Methods& methods = object.is(Value::Type::text) ? kTextMethods : kDictMethods;
  const auto found = methods.find(name);
  if (found == methods.end()) return {};
  const auto bound = [object, method = found->second](const Arguments& given) {
    given.budget.spend(given);
    Value result = method(object, given);
    given.budget.spend(object.weight() + result.weight());
    return result;
  };
  return Value::function(bound, object);
}

Text join(const List& parts, const Text& separator) {
  Text text;
  for (const Value& part : parts) {
    if (&part != parts.data()) text.append(separator);
    text.append(to_text(part));
  }
  return text;
}

}  // namespace dtrans::jinja
