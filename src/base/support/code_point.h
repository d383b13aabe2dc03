// One code point to and from UTF-8.
#pragma once

#include <string>
#include <string_view>

namespace dtrans {

struct CodePoint {
  char32_t value = 0;
  std::size_t length = 0;  ///< In bytes; 0 if the text does not start with a whole character.
};

CodePoint decode_code_point(std::string_view text);

/// Not in a DTRANS_CORE_ONLY build, which has no tokenizer.
void append_utf8(std::string& text, char32_t code_point);

}  // namespace dtrans
