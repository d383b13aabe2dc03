// Standard input as a chat's messages, each given as soon as it is whole.
#pragma once

#include <optional>
#include <string>

#include "cli/line_editor.h"

namespace dtrans::cli {

/// A message is a line; a backslash at its end joins the next. Encodings are as for text files.
class Messages {
 public:
  /// What a person types gets a prompt, and line editing.
  explicit Messages(bool is_typed)
      : is_typed_(is_typed), editor_(is_typed ? make_line_editor() : nullptr) {}

  std::optional<std::string> next();

 private:
  std::optional<std::string> next_line();
  void read_more();

  bool is_typed_;
  LineEditor editor_;
  std::string unread_;
  bool is_at_start_ = true;
  bool has_ended_ = false;
};

}  // namespace dtrans::cli
