#include "formats/jinja/value.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/support/fail.h"
#include "base/support/utf8.h"

namespace dtrans::jinja {
namespace {

using Type = Value::Type;

constexpr std::size_t kDeepestValue = 100;
constexpr std::size_t kHeaviestValue = std::size_t{64} << 20;

// Keys that Python takes for equal have the same index.
std::string index_of(const Value& key) {
  if (key.is(Type::text)) return "'" + key.text().bytes();
  return key.is_number() ? fmt::format("{}", key.real()) : to_repr(key).bytes();
}

// fmt and Python choose the same digits and notation, but Python keeps a whole number's ".0".
std::string spell_real(double number) {
  const std::string digits = fmt::format("{}", number);
  return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
}

void write_quoted(const Text& text, Text& out) {
  const std::string& bytes = text.bytes();
  const bool has_only_apostrophes =
      bytes.find('\'') != std::string::npos && bytes.find('"') == std::string::npos;
  const std::string mark = has_only_apostrophes ? "\"" : "'";
  out.append(mark);
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    const char byte = bytes[at];
    const Origin origin = text.origin(at, at + 1);
    if (const std::size_t named = std::string_view("\n\r\t").find(byte); named < 3) {
      out.append(std::string{'\\', "nrt"[named]}, origin);
    } else if (static_cast<unsigned char>(byte) < 0x20 || byte == 0x7F) {
      out.append(fmt::format("\\x{:02x}", static_cast<int>(byte)), origin);
    } else {
      if (byte == '\\' || byte == mark[0]) out.append("\\", origin);
      out.append(text, at, at + 1);
    }
  }
  out.append(mark);
}

void write_repr(const Value& value, Text& out);

void write_list(const Value& value, Text& out) {
  out.append(value.is_tuple() ? "(" : "[");
  for (const Value& element : value.list()) {
    if (&element != value.list().data()) out.append(", ");
    write_repr(element, out);
  }
  out.append(value.is_tuple() ? (value.list().size() == 1 ? ",)" : ")") : "]");
}

void write_dict(const Dict& dict, Text& out) {
  out.append("{");
  for (const Dict::Entry& entry : dict.entries()) {
    if (&entry != dict.entries().data()) out.append(", ");
    write_repr(entry.first, out);
    out.append(": ");
    write_repr(entry.second, out);
  }
  out.append("}");
}

void write_repr(const Value& value, Text& out) {
  switch (value.type()) {
    case Type::undefined: out.append("Undefined"); break;
    case Type::none: out.append("None"); break;
    case Type::boolean: out.append(value.is_true() ? "True" : "False"); break;
    case Type::integer: out.append(std::to_string(value.integer())); break;
    case Type::real: out.append(spell_real(value.real())); break;
    case Type::text: write_quoted(value.text(), out); break;
    case Type::list: write_list(value, out); break;
    case Type::dict: write_dict(value.dict(), out); break;
    case Type::function: out.append("<function>"); break;
    case Type::variables: out.append("<Namespace>"); break;
  }
}

bool are_equal_dicts(const Dict& left, const Dict& right) {
  return left.entries().size() == right.entries().size() &&
         std::ranges::all_of(left.entries(), [&](const Dict::Entry& entry) {
           return right.has(entry.first) && are_equal(entry.second, right.get(entry.first));
         });
}

}  // namespace

Value::Value(Text text) {
  weight_ += text.size();
  data_ = std::make_shared<const Text>(std::move(text));
}

Value::Value(List list) {
  for (const Value& element : list) hold(element);
  data_ = std::make_shared<const List>(std::move(list));
}

Value::Value(Dict dict) {
  for (const auto& [key, value] : dict.entries()) {
    hold(key);
    hold(value);
  }
  data_ = std::make_shared<const Dict>(std::move(dict));
}

Value Value::undefined(std::string_view name) {
  Value value;
  value.data_ = Undefined{std::string(name.substr(0, 64))};
  return value;
}

Value Value::tuple(List list) {
  Value value(std::move(list));
  value.is_tuple_ = true;
  return value;
}

Value Value::function(Function body, const Value& captured) {
  Value value;
  value.hold(captured);
  value.data_ = std::make_shared<const Function>(std::move(body));
  return value;
}

Value Value::variables() {
  Value value;
  value.data_ = std::make_shared<Variables>();
  return value;
}

void Value::hold(const Value& element) {
  if (element.is(Type::variables))
    fail(ErrorKind::unsupported, "a namespace cannot be kept in another value");
  depth_ = std::max<std::uint8_t>(depth_, element.depth_ + 1);
  weight_ += element.weight_;
  if (depth_ > kDeepestValue)
    fail(ErrorKind::limit, "a value nests deeper than the limit of {}", kDeepestValue);
  if (weight_ > kHeaviestValue)
    fail(ErrorKind::limit, "a value is larger than the limit of {} MiB", kHeaviestValue >> 20);
}

bool Value::is_true() const {
  if (is_number()) return real() != 0;
  if (is(Type::text)) return !text().empty();
  if (is(Type::list)) return !list().empty();
  if (is(Type::dict)) return !dict().entries().empty();
  return !is_absent();
}

std::int64_t Value::integer() const {
  if (!is_whole()) reject("a whole number");
  return is(Type::boolean) ? static_cast<std::int64_t>(std::get<bool>(data_))
                           : std::get<std::int64_t>(data_);
}

double Value::real() const {
  if (!is_number()) reject("a number");
  return is_whole() ? static_cast<double>(integer()) : std::get<double>(data_);
}

const Text& Value::text() const {
  if (!is(Type::text)) reject("a string");
  return *std::get<std::shared_ptr<const Text>>(data_);
}

const List& Value::list() const {
  if (!is(Type::list)) reject("a list");
  return *std::get<std::shared_ptr<const List>>(data_);
}

const Dict& Value::dict() const {
  if (!is(Type::dict)) reject("a mapping");
  return *std::get<std::shared_ptr<const Dict>>(data_);
}

Variables& Value::members() const {
  if (!is(Type::variables)) reject("a namespace");
  return *std::get<std::shared_ptr<Variables>>(data_);
}

Value Value::call(const Arguments& arguments) const {
  if (!is(Type::function)) reject("a function");
  return (*std::get<std::shared_ptr<const Function>>(data_))(arguments);
}

void Value::reject(std::string_view wanted) const {
  constexpr std::array kNames = {"undefined",  "none",       "a boolean", "a whole number",
                                 "a number",   "a string",   "a list",    "a mapping",
                                 "a function", "a namespace"};
  if (const auto* const it = std::get_if<Undefined>(&data_); it != nullptr && !it->name.empty())
    fail(ErrorKind::bad_input, "{} is undefined", quote(it->name));
  fail(ErrorKind::bad_input, "{} is needed, but the value is {}", wanted, kNames.at(data_.index()));
}

void Dict::set(Value key, Value value) {
  const auto [place, is_new] = index_.try_emplace(index_of(key), entries_.size());
  if (is_new) entries_.emplace_back(std::move(key), Value());
  entries_[place->second].second = std::move(value);
}

Value Dict::get(const Value& key) const {
  const auto found = index_.find(index_of(key));
  if (found != index_.end()) return entries_[found->second].second;
  return Value::undefined(to_text(key).bytes());
}

bool Dict::has(const Value& key) const { return index_.contains(index_of(key)); }

Value Arguments::get(std::size_t place, std::string_view name, const Value& fallback) const {
  if (place < positional.size()) return positional[place];
  const auto found = std::ranges::find(named, name, &std::pair<std::string, Value>::first);
  return found != named.end() ? found->second : fallback;
}

Text to_text(const Value& value) {
  if (value.is(Type::undefined)) return {};
  return value.is(Type::text) ? value.text() : to_repr(value);
}

Text to_repr(const Value& value) {
  Text out;
  write_repr(value, out);
  return out;
}

bool are_equal(const Value& left, const Value& right) {
  if (left.is_whole() && right.is_whole()) return left.integer() == right.integer();
  if (left.is_number() && right.is_number()) return left.real() == right.real();
  if (left.type() != right.type() || left.is_tuple() != right.is_tuple()) return false;
  if (left.is(Type::text)) return left.text().bytes() == right.text().bytes();
  if (left.is(Type::list)) return std::ranges::equal(left.list(), right.list(), are_equal);
  if (left.is(Type::dict)) return are_equal_dicts(left.dict(), right.dict());
  return left.is_absent();
}

bool is_less(const Value& left, const Value& right) {
  if (left.is_whole() && right.is_whole()) return left.integer() < right.integer();
  if (left.is(Type::text)) return left.text().bytes() < right.text().bytes();
  if (!left.is(Type::list)) return left.real() < right.real();
  const auto [mine, theirs] = std::ranges::mismatch(left.list(), right.list(), are_equal);
  if (theirs == right.list().end()) return false;
  return mine == left.list().end() || is_less(*mine, *theirs);
}

List elements_of(const Value& value) {
  constexpr std::size_t kMostCharacters = 1 << 19;
  List elements;
  if (value.is(Type::dict)) {
    for (const auto& [key, member] : value.dict().entries()) elements.push_back(key);
  } else if (value.is(Type::text)) {
    const std::vector<std::size_t> starts = value.text().boundaries();
    if (starts.size() > kMostCharacters)
      fail(ErrorKind::limit, "a string of more than {} characters is too long to go through",
           kMostCharacters);
    for (std::size_t i = 1; i < starts.size(); ++i)
      elements.emplace_back(value.text().part(starts[i - 1], starts[i]));
  } else if (!value.is(Type::undefined)) {
    elements = value.list();
  }
  return elements;
}

List items_of(const Dict& dict) {
  List items;
  for (const auto& [key, value] : dict.entries()) items.push_back(Value::tuple({key, value}));
  return items;
}

}  // namespace dtrans::jinja
