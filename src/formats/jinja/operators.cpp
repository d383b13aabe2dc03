#include "formats/jinja/operators.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/support/fail.h"
#include "formats/jinja/builtins.h"

namespace dtrans::jinja {
namespace {

bool contains(const Value& container, const Value& wanted) {
  if (container.is(Value::Type::undefined)) return false;
  if (container.is(Value::Type::dict)) return container.dict().has(wanted);
  if (container.is(Value::Type::text))
    return container.text().find(wanted.text().bytes()) != std::string::npos;
  return std::ranges::any_of(container.list(),
                             [&](const Value& it) { return are_equal(it, wanted); });
}

std::optional<bool> compare(std::string_view symbol, const Value& left, const Value& right) {
  if (symbol == "==") return are_equal(left, right);
  if (symbol == "!=") return !are_equal(left, right);
  if (symbol == "in") return contains(right, left);
  if (!symbol.starts_with('<') && !symbol.starts_with('>')) return std::nullopt;
  const Value& lower = symbol[0] == '<' ? left : right;
  const Value& upper = symbol[0] == '<' ? right : left;
  return is_less(lower, upper) || (symbol.ends_with('=') && are_equal(left, right));
}

Value concatenate(const Value& left, const Value& right) {
  if (left.is(Value::Type::text)) {
    Text text = left.text();
    text.append(right.text());
    return text;
  }
  List list = left.list();
  list.insert(list.end(), right.list().begin(), right.list().end());
  return left.is_tuple() ? Value::tuple(std::move(list)) : Value(std::move(list));
}

Value repeat(const Value& sequence, std::int64_t times) {
  const std::size_t count = std::max<std::int64_t>(times, 0);
  if (count > Text::kLongest / sequence.weight())
    fail(ErrorKind::limit, "a value is repeated {} times, which is too many", count);
  Text text;
  List list;
  for (std::size_t i = 0; i < count; ++i) {
    if (sequence.is(Value::Type::text)) {
      text.append(sequence.text());
    } else {
      list.insert(list.end(), sequence.list().begin(), sequence.list().end());
    }
  }
  return sequence.is(Value::Type::text) ? Value(std::move(text)) : Value(std::move(list));
}

// Only %s, %d and %%.
Text interpolate(const Text& pattern, const Value& values) {
  const List all = values.is_tuple() ? values.list() : List{values};
  Text text;
  std::size_t copied = 0;
  std::size_t used = 0;
  for (std::size_t at = 0; (at = pattern.find("%", copied)) != std::string::npos; copied = at + 2) {
    const char kind = pattern.bytes()[at + 1];
    if (kind != '%' && ((kind != 's' && kind != 'd') || used == all.size()))
      fail(ErrorKind::unsupported, "a format takes only %s and %d, with a value for each");
    text.append(pattern, copied, at);
    text.append(kind == '%' ? Text("%") : to_text(all[used++]));
  }
  text.append(pattern, copied);
  return text;
}

bool power_overflows(std::int64_t base, std::int64_t exponent, std::int64_t& result) {
  result = 1;
  // Past this, only the exponent's parity matters to a base that does not overflow.
  if (exponent > 64) exponent = 64 + exponent % 2;
  for (; exponent > 0; --exponent) {
    if (__builtin_mul_overflow(result, base, &result)) return true;
  }
  return false;
}

// Division rounds down, and a remainder has the divisor's sign.
std::int64_t whole_arithmetic(std::string_view symbol, std::int64_t left, std::int64_t right) {
  std::int64_t result = 0;
  bool overflows = false;
  if (symbol == "+") {
    overflows = __builtin_add_overflow(left, right, &result);
  } else if (symbol == "-") {
    overflows = __builtin_sub_overflow(left, right, &result);
  } else if (symbol == "*") {
    overflows = __builtin_mul_overflow(left, right, &result);
  } else if (symbol == "**") {
    overflows = power_overflows(left, right, result);
  } else if (right == -1) {
    overflows = symbol == "//" && __builtin_mul_overflow(left, right, &result);
  } else {
    const std::int64_t remainder = left % right;
    const std::int64_t borrow = remainder != 0 && (remainder < 0) != (right < 0) ? 1 : 0;
    result = symbol == "%" ? remainder + borrow * right : left / right - borrow;
  }
  if (overflows) fail(ErrorKind::limit, "a whole number does not fit 64 bits");
  return result;
}

Value arithmetic(std::string_view symbol, const Value& left, const Value& right) {
  const double a = left.real();
  const double b = right.real();
  if (b == 0 && (symbol.starts_with('/') || symbol == "%"))
    fail(ErrorKind::bad_input, "a number is divided by zero");
  if (left.is_whole() && right.is_whole() && symbol != "/" && (symbol != "**" || b >= 0))
    return whole_arithmetic(symbol, left.integer(), right.integer());
  if (symbol == "+") return a + b;
  if (symbol == "-") return a - b;
  if (symbol == "*") return a * b;
  if (symbol == "/") return a / b;
  if (symbol == "**") return std::pow(a, b);
  return symbol == "//" ? std::floor(a / b) : a - b * std::floor(a / b);
}

bool is_sequence(const Value& value) {
  return value.is(Value::Type::text) || value.is(Value::Type::list);
}

// A list's elements, or a string's characters, by index.
class Indexed {
 public:
  explicit Indexed(const Value& sequence)
      : sequence_(sequence), is_text_(sequence.is(Value::Type::text)) {
    if (is_text_) starts_ = sequence.text().boundaries();
  }

  [[nodiscard]] std::int64_t size() const {
    return is_text_ ? std::ssize(starts_) - 1 : std::ssize(sequence_.list());
  }

  [[nodiscard]] Value at(std::int64_t index) const {
    return is_text_ ? slice(index, index + 1, 1) : sequence_.list()[index];
  }

  [[nodiscard]] Value slice(std::int64_t start, std::int64_t end, std::int64_t step) const {
    Text text;
    List list;
    for (std::int64_t i = start; step > 0 ? i < end : i > end; i += step) {
      if (is_text_) {
        text.append(sequence_.text(), starts_[i], starts_[i + 1]);
      } else {
        list.push_back(sequence_.list()[i]);
      }
    }
    return is_text_ ? Value(std::move(text)) : Value(std::move(list));
  }

 private:
  const Value& sequence_;
  bool is_text_;
  std::vector<std::size_t> starts_;
};

Value member_of(const Value& object, std::string_view name) {
  if (object.is(Value::Type::dict)) return object.dict()[name];
  if (!object.is(Value::Type::variables)) return Value::undefined(name);
  const auto found = object.members().find(name);
  return found != object.members().end() ? found->second : Value::undefined(name);
}

}  // namespace

Value apply_operator(std::string_view symbol, const Value& left, const Value& right) {
  if (const std::optional<bool> truth = compare(symbol, left, right)) return *truth;
  if (symbol == "~") return concatenate(to_text(left), to_text(right));
  if (symbol == "+" && is_sequence(left)) return concatenate(left, right);
  if (symbol == "*" && is_sequence(left)) return repeat(left, right.integer());
  if (symbol == "*" && is_sequence(right)) return repeat(right, left.integer());
  if (symbol == "%" && left.is(Value::Type::text)) return interpolate(left.text(), right);
  return arithmetic(symbol, left, right);
}

Value attribute_of(const Value& object, std::string_view name) {
  if (object.is(Value::Type::undefined)) object.reject("an object");
  const Value method = method_of(object, name);
  return method.is(Value::Type::function) ? method : member_of(object, name);
}

Value item_of(const Value& object, const Value& key) {
  if (object.is(Value::Type::undefined)) object.reject("an object");
  if (object.is(Value::Type::dict) && object.dict().has(key)) return object.dict().get(key);
  if (key.is(Value::Type::text)) return attribute_of(object, key.text().bytes());
  if (key.is_whole() && is_sequence(object)) {
    const Indexed all(object);
    const std::int64_t index = key.integer() + (key.integer() < 0 ? all.size() : 0);
    if (index >= 0 && index < all.size()) return all.at(index);
  }
  return Value::undefined("element " + to_text(key).bytes());
}

Value slice_of(const Value& object, const Value& start, const Value& end, const Value& step) {
  const Indexed all(object);
  const std::int64_t size = all.size();
  const std::int64_t stride =
      step.is_absent() ? 1 : std::clamp(step.integer(), -size - 1, size + 1);
  if (stride == 0) fail(ErrorKind::bad_input, "a slice's step is zero");
  const std::int64_t lowest = stride > 0 ? 0 : -1;
  const std::int64_t highest = lowest + size;
  const auto bound = [&](const Value& given, std::int64_t usual) {
    if (given.is_absent()) return usual;
    return std::clamp(given.integer() + (given.integer() < 0 ? size : 0), lowest, highest);
  };
  return all.slice(bound(start, stride > 0 ? lowest : highest),
                   bound(end, stride > 0 ? highest : lowest), stride);
}

}  // namespace dtrans::jinja
