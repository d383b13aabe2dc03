// Standard input as a chat's messages, each given as soon as it is whole.
#pragma once

#include <optional>
#include <string>

namespace dtrans::cli {

/// A message is a line; a backslash at its end joins the next. Encodings are as for text files.
class Messages {
 public:
  std::optional<std::string> next();

 private:
  std::optional<std::string> next_line();
  void read_more();

  std::string unread_;
  bool is_at_start_ = true;
  bool has_ended_ = false;
};

}  // namespace dtrans::cli
