#include "fpga/backend/toml_edit.h"

#include "fpga/backend/toml_keys.h"

namespace dtrans::backend {
namespace {

// Returns a table that holds the value under the key "it".
toml::table parse_value(const std::string& value) {
  try {
    if (value.find_first_of("\r\n") == std::string::npos) return toml::parse("it = " + value);
  } catch (const toml::parse_error&) {  // NOLINT(bugprone-empty-catch): then it is text.
  }
  return toml::table{{"it", value}};
}

std::string text_of(const toml::node& node) {
  std::ostringstream text;
  text << toml::toml_formatter(node, toml::format_flags::allow_unicode_strings);
  return text.str();
}

std::size_t offset_of(std::string_view text, toml::source_position position) {
  std::size_t offset = 0;
  while (--position.line > 0) offset = text.find('\n', offset) + 1;
  while (--position.column > 0 && offset < text.size())
    offset += first_character(text.substr(offset)).length;
  return offset;
}

}  // namespace

std::string with_value(std::string text, std::string_view key, const std::string& value) {
  const auto refuse = [&] {
    fail(ErrorKind::invalid_argument, "{} is not a key of a hardware file, such as core.token_rows",
         quote(key));
  };
  if (key.empty() || !is_made_of_letters_and(key, "_.")) refuse();
  toml::table file = parse_toml(text, "the hardware file");
  toml::table given = parse_value(value);
  const toml::node* const old = file.at_path(key).node();
  const bool has_source = key.starts_with("host.") || key.starts_with("ring.");
  if (has_source && given["it"].is_number()) {
    toml::table sourced{{"value", given["it"].value_or(0.0)}, {"source", "set by the user"}};
    sourced.is_inline(true);
    given.insert_or_assign("it", std::move(sourced));
  }
  const toml::node& node = *given.get("it");
  if (old != nullptr && (!old->is_table() || old->as_table()->is_inline())) {
    const std::size_t first = offset_of(text, old->source().begin);
    return text.replace(first, offset_of(text, old->source().end) - first, text_of(node));
  }

  toml::table* table = &file;
  std::string_view rest = key;
  for (std::size_t dot = 0; (dot = rest.find('.')) != std::string_view::npos;
       rest.remove_prefix(dot + 1)) {
    table = table->emplace<toml::table>(rest.substr(0, dot)).first->second.as_table();
    if (table == nullptr) refuse();
  }
  node.visit([&](const auto& it) { table->insert_or_assign(rest, it); });
  return text_of(file) + "\n";
}

}  // namespace dtrans::backend
