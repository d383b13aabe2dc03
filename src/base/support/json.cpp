#include "base/support/json.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/support/fail.h"
#include "base/support/file.h"
#include "base/support/signature.h"
#include "base/support/text_file.h"
#include "base/support/utf8.h"

namespace dtrans {

struct Json::Document {
  std::filesystem::path file;
  nlohmann::json root;
};

namespace {

constexpr int kDeepestNesting = 64;

// Runs before the parser, which would build any depth and silently keep the last repeated key.
std::size_t count_outer_keys(std::string_view text, const std::filesystem::path& file) {
  std::size_t keys = 0;
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char character = text[at];
    if (character == '"') {
      in_string = !in_string;
    } else if (in_string) {
      at += character == '\\' ? 1 : 0;
    } else if (character == '{' || character == '[') {
      if (++depth > kDeepestNesting) {
        fail(ErrorKind::limit, "{} nests deeper than the limit of {}", quote_path(file),
             kDeepestNesting);
      }
    } else if (character == '}' || character == ']') {
      if (--depth < 0) break;
    } else if (character == ':' && depth == 1) {
      ++keys;
    }
  }
  return keys;
}

std::string join(const std::string& parent, std::string_view key) {
  return fmt::format("{}{}{}", parent, parent.empty() ? "" : ".", key);
}

std::optional<std::string> find_path(const nlohmann::json& from, const nlohmann::json* target,
                                     const std::string& path) {
  if (&from == target) return path;
  if (!from.is_structured()) return std::nullopt;
  for (const auto& item : from.items()) {
    if (auto found = find_path(item.value(), target, join(path, item.key()))) return found;
  }
  return std::nullopt;
}

}  // namespace

std::string with_non_finite_wrapped(std::string_view text) {
  std::string result;
  std::size_t copied = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char character = text[at];
    if (character == '"') in_string = !in_string;
    if (in_string && character == '\\') ++at;
    if (in_string || (character != 'N' && character != 'I' && character != '-')) continue;
    for (const std::string_view name : {"NaN", "Infinity", "-Infinity"}) {
      if (at < copied || !text.substr(at).starts_with(name)) continue;
      result.append(text.substr(copied, at - copied)).append(fmt::format("[\"{}\"]", name));
      copied = at + name.size();
    }
  }
  return result.append(text.substr(copied));
}

Json::Json(std::shared_ptr<const Document> document, const nlohmann::json* value,
           std::string missing_path, const nlohmann::json* parent)
    : document_(std::move(document)),
      value_(value),
      missing_path_(std::move(missing_path)),
      parent_(parent) {}

Json Json::parse(std::string_view text, const std::filesystem::path& file) {
  refuse_impostor(text, file, "JSON");
  const std::size_t outer_keys = count_outer_keys(text, file);
  nlohmann::json root;
  try {
    root = nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception& error) {
    const std::string_view reason = error.what();
    fail(ErrorKind::bad_input, "{} is not valid JSON: {}", quote_path(file),
         quote(reason.substr(reason.find(' ') + 1)));
  }
  if (root.is_object() && root.size() != outer_keys) {
    fail(ErrorKind::bad_input, "{} repeats a key", quote_path(file));
  }
  auto document = std::make_shared<const Document>(Document{file, std::move(root)});
  return {document, &document->root};
}

Json Json::parse_allowing_nan(std::string_view text, const std::filesystem::path& file) {
  return parse(with_non_finite_wrapped(text), file);
}

Json Json::read(const std::filesystem::path& file) {
  return parse_allowing_nan(read_text_file(file), file);
}

Json Json::operator[](std::string_view key) const {
  if (has(key)) return {document_, &*value_->find(key)};
  return {document_, nullptr, join(missing_path_, key), value_ == nullptr ? parent_ : value_};
}

bool Json::has(std::string_view key) const {
  if (is_null()) return false;
  if (!value_->is_object()) reject_type("an object");
  return value_->contains(key);
}

bool Json::is_null() const { return value_ == nullptr || value_->is_null(); }
bool Json::is_string() const { return value_ != nullptr && value_->is_string(); }
bool Json::is_boolean() const { return value_ != nullptr && value_->is_boolean(); }
bool Json::is_array() const { return value_ != nullptr && value_->is_array(); }
bool Json::is_object() const { return value_ != nullptr && value_->is_object(); }

const std::string& Json::string() const {
  if (!is_string()) reject_type("a string");
  return value_->get_ref<const std::string&>();
}

bool Json::boolean() const {
  if (!is_boolean()) reject_type("true or false");
  return value_->get<bool>();
}

double Json::number(double least, double most) const {
  if (!is_null() && value_->is_number()) {
    const auto number = value_->get<double>();
    if (number >= least && number <= most) return number;
  }
  reject_type(fmt::format("a number from {} to {}", least, most));
}

std::uint64_t Json::whole(std::uint64_t least, std::uint64_t most) const {
  std::optional<std::uint64_t> number;
  if (!is_null() && value_->is_number_unsigned()) {
    number = value_->get<std::uint64_t>();
  } else if (!is_null() && value_->is_number_float()) {
    const auto real = value_->get<double>();
    if (real >= 0 && real < 0x1p53 && real == std::floor(real)) {
      number = static_cast<std::uint64_t>(real);
    }
  }
  if (!number || *number < least || *number > most) {
    reject_type(fmt::format("a whole number from {} to {}", least, most));
  }
  return *number;
}

std::string Json::string_or(std::string_view fallback) const {
  return is_null() ? std::string(fallback) : string();
}

bool Json::boolean_or(bool fallback) const { return is_null() ? fallback : boolean(); }

double Json::number_or(double fallback, double least, double most) const {
  return is_null() ? fallback : number(least, most);
}

std::uint64_t Json::whole_or(std::uint64_t fallback, std::uint64_t least,
                             std::uint64_t most) const {
  return is_null() ? fallback : whole(least, most);
}

std::vector<Json> Json::elements() const {
  std::vector<Json> result;
  if (is_null()) return result;
  if (!is_array()) reject_type("a list");
  result.reserve(value_->size());
  for (const nlohmann::json& element : *value_) result.push_back({document_, &element});
  return result;
}

std::vector<std::pair<std::string_view, Json>> Json::members() const {
  std::vector<std::pair<std::string_view, Json>> result;
  if (is_null()) return result;
  if (!value_->is_object()) reject_type("an object");
  result.reserve(value_->size());
  for (const auto& [key, member] : value_->get_ref<const nlohmann::json::object_t&>()) {
    result.emplace_back(key, Json(document_, &member));
  }
  return result;
}

std::string Json::path() const {
  const std::string found =
      find_path(document_->root, value_ == nullptr ? parent_ : value_, "").value_or("");
  if (value_ == nullptr) return quote(join(found, missing_path_));
  return found.empty() ? "the content" : quote(found);
}

std::string Json::text() const { return is_null() ? "null" : value_->dump(); }

std::string Json::shown() const {
  if (value_ == nullptr) return "missing";
  return quote(is_string() ? string() : value_->dump());
}

void Json::reject(std::string_view problem) const {
  fail(ErrorKind::bad_input, "{}: {} {}", quote_path(document_->file), path(), problem);
}

void Json::reject_type(std::string_view wanted) const {
  reject(fmt::format("must be {}, but is {}{}", wanted, is_string() ? "the string " : "", shown()));
}

void Json::unsupported(std::string_view supported) const {
  fail(ErrorKind::unsupported, "{}: {} is {}, which dtrans does not support (it supports {})",
       quote_path(document_->file), path(), shown(), supported);
}

std::string salvage_json(std::string_view text, std::string_view key) {
  using Event = nlohmann::json::parse_event_t;
  // The parser would build any depth.
  struct TooDeep : std::exception {};
  std::string found = "null";
  bool is_wanted = false;
  const auto look = [&](int depth, Event event, const nlohmann::json& value) {
    if (depth > kDeepestNesting) throw TooDeep();
    if (depth == 1 && event == Event::key) is_wanted = value == key;
    if (depth == 1 && event == Event::value && is_wanted) found = value.dump();
    return true;
  };
  try {
    std::ignore = nlohmann::json::parse(with_non_finite_wrapped(text), look, false);
  } catch (const TooDeep&) {
    return found;
  }
  return found;
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace dtrans
