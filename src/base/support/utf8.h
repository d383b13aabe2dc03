// UTF-8, a character at a time.
#pragma once

#include <string>
#include <string_view>

#include "base/support/code_point.h"

namespace dtrans {

inline constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";

struct Utf8Character {
  enum class Status { whole, unfinished, invalid };

  Status status;
  std::size_t length;  ///< If not whole, the bytes that one U+FFFD stands for.
  char32_t code_point;
};

/// The character that starts `text`, which must not be empty.
Utf8Character first_character(std::string_view text);

bool is_utf8(std::string_view text);

/// Throws, naming `what` and the byte, unless `text` is UTF-8.
void require_utf8(std::string_view text, std::string_view what);

/// With a space for each control character, which a terminal might act on.
std::string printable(std::string text);

/// Someone else's text, in quotes, cut short and without control characters: safe in a message.
std::string quote(std::string_view text);

}  // namespace dtrans
