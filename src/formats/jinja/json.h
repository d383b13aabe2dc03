// JSON to values and back, with each object's keys in the order in which they were written. That
// order reaches the model, in a tool's description and in a reply that follows a schema.
#pragma once

#include <optional>

#include "formats/jinja/value.h"

namespace dtrans::jinja {

/// Null unless `text` is JSON. Every string in it, keys too, is a user's.
std::optional<Value> from_json(std::string_view text);

/// The arguments of Python's `json.dumps`.
struct JsonStyle {
  std::optional<Text> indent = {};
  Text item_separator{", "};
  Text key_separator{": "};
  bool sorts_keys = false;
  bool is_ascii = false;
};

Text to_json(const Value& value, const JsonStyle& style = {});

}  // namespace dtrans::jinja
