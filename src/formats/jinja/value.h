// What a template computes with: Python's values, as Jinja's immutable sandbox shows them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <variant>

#include "formats/jinja/text.h"

namespace dtrans::jinja {

class Budget;
class Dict;
class Value;
struct Arguments;

using List = std::vector<Value>;
using Function = std::function<Value(const Arguments&)>;
/// What `namespace()` makes: the one value that a template can change.
using Variables = std::map<std::string, Value, std::less<>>;

/// Cheap to copy. A container's depth and size are bounded as it is made, and it cannot hold a
/// namespace, so no walk over a value can overflow the stack or go round for ever.
class Value {
 public:
  enum class Type {
    undefined,
    none,
    boolean,
    integer,
    real,
    text,
    list,
    dict,
    function,
    variables
  };

  Value() = default;
  Value(std::nullptr_t /*none*/) : data_(nullptr) {}
  Value(bool truth) : data_(truth) {}
  Value(std::int64_t number) : data_(number) {}
  Value(std::size_t number) : data_(static_cast<std::int64_t>(number)) {}
  Value(double number) : data_(number) {}
  Value(const char*) = delete;  // It would become a boolean.
  Value(Text text);
  Value(List list);
  Value(Dict dict);

  /// Using this value is an error, whose message has `name`.
  static Value undefined(std::string_view name);
  static Value tuple(List list);
  /// `captured` is the value that a method belongs to.
  static Value function(Function body, const Value& captured = nullptr);
  static Value variables();

  [[nodiscard]] Type type() const { return static_cast<Type>(data_.index()); }
  [[nodiscard]] bool is(Type wanted) const { return type() == wanted; }
  [[nodiscard]] bool is_absent() const { return is(Type::undefined) || is(Type::none); }
  /// As in Python, a boolean is a whole number.
  [[nodiscard]] bool is_whole() const { return is(Type::boolean) || is(Type::integer); }
  [[nodiscard]] bool is_number() const { return is_whole() || is(Type::real); }
  [[nodiscard]] bool is_tuple() const { return is_tuple_; }
  [[nodiscard]] bool is_true() const;

  // Each throws for another type.
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] double real() const;
  [[nodiscard]] const Text& text() const;
  [[nodiscard]] const List& list() const;
  [[nodiscard]] const Dict& dict() const;
  [[nodiscard]] Variables& members() const;
  [[nodiscard]] Value call(const Arguments& arguments) const;

  /// About the bytes that a walk over all of it reads.
  [[nodiscard]] std::size_t weight() const { return weight_; }

  [[noreturn]] void reject(std::string_view wanted) const;

 private:
  struct Undefined {
    std::string name;
  };

  void hold(const Value& element);

  std::variant<Undefined, std::nullptr_t, bool, std::int64_t, double, std::shared_ptr<const Text>,
               std::shared_ptr<const List>, std::shared_ptr<const Dict>,
               std::shared_ptr<const Function>, std::shared_ptr<Variables>>
      data_;
  std::size_t weight_ = 64;
  std::uint8_t depth_ = 0;
  bool is_tuple_ = false;
};

/// A mapping that keeps the order of insertion.
class Dict {
 public:
  using Entry = std::pair<Value, Value>;

  void set(Value key, Value value);
  void set(const char* key, Value value) { set(Text(key), std::move(value)); }

  /// Undefined if there is no such key.
  [[nodiscard]] Value get(const Value& key) const;
  [[nodiscard]] Value operator[](std::string_view key) const { return get(Text(key)); }
  [[nodiscard]] bool has(const Value& key) const;
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
  std::map<std::string, std::size_t> index_;
};

struct Arguments {
  Budget& budget;
  List positional = {};
  std::vector<std::pair<std::string, Value>> named = {};

  /// The argument given at this place or by this name.
  [[nodiscard]] Value get(std::size_t place, std::string_view name,
                          const Value& fallback = {}) const;
};

/// Python's `str`, `repr`, `==` and `<`.
Text to_text(const Value& value);
Text to_repr(const Value& value);
bool are_equal(const Value& left, const Value& right);
bool is_less(const Value& left, const Value& right);

/// What a `for` loop goes through: elements, keys or characters.
List elements_of(const Value& value);
/// A tuple for each key and its value.
List items_of(const Dict& dict);

}  // namespace dtrans::jinja
