#include "formats/chat/literal_reader.h"

#include "base/support/json.h"
#include "formats/jinja/json.h"

namespace dtrans::chat {
namespace {

using jinja::Value;

constexpr int kDeepestLiteral = 32;
constexpr std::string_view kGemmaQuote = "<|\"|>";

}  // namespace

bool LiteralReader::is_at_end() {
  rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  return rest_.empty();
}

bool LiteralReader::take(std::string_view mark) {
  if (is_at_end() || !rest_.starts_with(mark)) return false;
  rest_.remove_prefix(mark.size());
  return true;
}

std::optional<std::string_view> LiteralReader::until(std::string_view mark) {
  const std::size_t end = rest_.find(mark);
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view text = rest_.substr(0, end);
  rest_.remove_prefix(end + mark.size());
  return text;
}

std::string_view LiteralReader::word() {
  if (is_at_end()) return {};
  const std::string_view text = rest_.substr(0, rest_.find_first_of(" \t\r\n,:=()[]{}<>'\""));
  rest_.remove_prefix(text.size());
  return text;
}

// Respells it as JSON, whose escapes are nearly Python's.
std::optional<Value> LiteralReader::quoted(char quote) {
  std::string json = "\"";
  for (std::size_t i = 0; i < rest_.size(); ++i) {
    if (rest_[i] == quote) {
      rest_.remove_prefix(i + 1);
      return jinja::from_json(json + '"');
    }
    if (rest_[i] == '\\' && ++i < rest_.size()) {
      json += rest_[i] == '\'' ? std::string("'") : std::string{'\\', rest_[i]};
    } else if (i < rest_.size() && static_cast<unsigned char>(rest_[i]) <= '"') {
      const std::string escaped = json_string(rest_.substr(i, 1));
      json += escaped.substr(1, escaped.size() - 2);
    } else {
      json += rest_.substr(i, 1);
    }
  }
  return std::nullopt;
}

std::optional<Value> LiteralReader::string() {
  if (take("\"")) return quoted('"');
  if (take("'")) return quoted('\'');
  const std::optional<std::string_view> text =
      take(kGemmaQuote) ? until(kGemmaQuote) : std::nullopt;
  return text ? std::optional<Value>(jinja::Text(*text)) : std::nullopt;
}

std::optional<Value> LiteralReader::value(int depth) {
  if (depth > kDeepestLiteral) return std::nullopt;
  if (take("{")) return members(":", "}", depth + 1);
  if (take("[")) return elements(depth + 1);
  const std::string_view bare = word();
  if (bare.empty()) return string();
  if (bare == "True" || bare == "False") return Value(bare == "True");
  return bare == "None" ? Value(nullptr) : jinja::from_json(bare);
}

std::optional<Value> LiteralReader::elements(int depth) {
  jinja::List list;
  while (!take("]")) {
    const std::optional<Value> element = list.empty() || take(",") ? value(depth) : std::nullopt;
    if (!element) return std::nullopt;
    list.push_back(*element);
  }
  return list;
}

std::optional<Value> LiteralReader::members(std::string_view separator, std::string_view close,
                                            int depth) {
  jinja::Dict dict;
  while (!take(close)) {
    if (!dict.entries().empty() && !take(",")) return std::nullopt;
    const std::string_view bare = word();
    const std::optional<Value> key = bare.empty() ? string() : jinja::Text(bare);
    const std::optional<Value> own = key && take(separator) ? value(depth) : std::nullopt;
    if (!key || !own) return std::nullopt;
    dict.set(*key, *own);
  }
  return dict;
}

}  // namespace dtrans::chat
