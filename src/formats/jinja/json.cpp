#include "formats/jinja/json.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "base/support/fail.h"

namespace dtrans::jinja {
namespace {

// nlohmann's ordered_json would take quadratic time over an object with many keys.
class ValueBuilder final : public nlohmann::json::json_sax_t {
 public:
  Value root;

  bool null() override { return add(nullptr); }
  bool boolean(bool truth) override { return add(truth); }
  bool number_integer(std::int64_t number) override { return add(number); }
  bool number_unsigned(std::uint64_t number) override {
    return number > INT64_MAX ? add(static_cast<double>(number)) : add(number);
  }
  bool number_float(double number, const std::string& /*spelling*/) override { return add(number); }
  bool string(std::string& text) override { return add(Text(text, Origin::user)); }
  bool key(std::string& text) override { return string(text); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool start_array(std::size_t /*size*/) override { return open(); }
  bool end_array() override { return add(close()); }

  bool end_object() override {
    const List keys_and_values = close();
    Dict dict;
    for (std::size_t i = 0; i < keys_and_values.size(); i += 2)
      dict.set(keys_and_values[i], keys_and_values[i + 1]);
    return add(std::move(dict));
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::detail::exception& /*error*/) override {
    return false;
  }

 private:
  static constexpr std::size_t kDeepestJson = 64;
  static constexpr std::size_t kMostValues = 1 << 19;

  bool open() {
    open_.emplace_back();
    return open_.size() <= kDeepestJson;
  }

  List close() {
    List members = std::move(open_.back());
    open_.pop_back();
    return members;
  }

  bool add(Value value) {
    if (++count_ > kMostValues)
      fail(ErrorKind::limit, "the JSON has more than the limit of {} values", kMostValues);
    (open_.empty() ? root : open_.back().emplace_back()) = std::move(value);
    return true;
  }

  std::vector<List> open_;
  std::size_t count_ = 0;
};

class JsonWriter {
 public:
  explicit JsonWriter(const JsonStyle& style) : style_(style) {}

  Text out;

  void write(const Value& value) {
    using Type = Value::Type;
    if (value.is(Type::text)) {
      write_string(value.text());
    } else if (value.is(Type::list)) {
      write_all("[", value.list(), "]", [&](const Value& element) { write(element); });
    } else if (value.is(Type::dict)) {
      write_object(value.dict());
    } else {
      out.append(spelling_of(value));
    }
  }

 private:
  static std::string spelling_of(const Value& scalar) {
    if (scalar.is(Value::Type::none)) return "null";
    if (scalar.is(Value::Type::boolean)) return scalar.is_true() ? "true" : "false";
    if (!scalar.is_number()) scalar.reject("a value that JSON has");
    if (std::isnan(scalar.real())) return "NaN";
    if (std::isinf(scalar.real())) return scalar.real() < 0 ? "-Infinity" : "Infinity";
    return to_repr(scalar).bytes();
  }

  void write_string(const Text& text) {
    out.append(nlohmann::json(text.bytes())
                   .dump(-1, ' ', style_.is_ascii, nlohmann::json::error_handler_t::replace),
               text.origin());
  }

  void write_object(const Dict& dict) {
    std::vector<Dict::Entry> entries = dict.entries();
    if (style_.sorts_keys)
      std::ranges::copy(std::multimap(entries.begin(), entries.end(), &is_less), entries.begin());
    write_all("{", entries, "}", [&](const Dict::Entry& entry) {
      const auto& [key, value] = entry;
      write_string(key.is(Value::Type::text) ? key.text() : Text(spelling_of(key)));
      out.append(style_.key_separator);
      write(value);
    });
  }

  template <class Member, class Write>
  void write_all(std::string_view open, const std::vector<Member>& members, std::string_view close,
                 const Write& write_one) {
    out.append(open);
    ++level_;
    for (const Member& member : members) {
      if (&member != members.data()) out.append(style_.item_separator);
      start_line();
      write_one(member);
    }
    --level_;
    if (!members.empty()) start_line();
    out.append(close);
  }

  void start_line() {
    if (!style_.indent) return;
    out.append("\n");
    for (std::size_t level = 0; level < level_; ++level) out.append(*style_.indent);
  }

  const JsonStyle& style_;
  std::size_t level_ = 0;
};

}  // namespace

std::optional<Value> from_json(std::string_view text) {
  ValueBuilder builder;
  if (!nlohmann::json::sax_parse(text, &builder)) return std::nullopt;
  return builder.root;
}

Text to_json(const Value& value, const JsonStyle& style) {
  JsonWriter writer(style);
  writer.write(value);
  return writer.out;
}

}  // namespace dtrans::jinja
