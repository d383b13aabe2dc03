// Reads values as JSON, Python or Gemma 4 write them. Each call first skips white space.
#pragma once

#include <optional>

#include "formats/jinja/value.h"

namespace dtrans::chat {

class LiteralReader {
 public:
  explicit LiteralReader(std::string_view text) : rest_(text) {}

  bool is_at_end();
  /// Moves past `mark`, if that comes next.
  bool take(std::string_view mark);
  /// Reads up to `mark`, and moves past it. This keeps white space.
  std::optional<std::string_view> until(std::string_view mark);
  /// Reads up to white space or punctuation. The word may be empty.
  std::string_view word();

  std::optional<jinja::Value> value(int depth = 0);
  /// Reads keys and values with `separator` between them, up to `close`.
  std::optional<jinja::Value> members(std::string_view separator, std::string_view close,
                                      int depth = 0);

 private:
  std::optional<jinja::Value> string();
  std::optional<jinja::Value> quoted(char quote);
  std::optional<jinja::Value> elements(int depth);

  std::string_view rest_;
};

}  // namespace dtrans::chat
