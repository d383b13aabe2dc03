#include "base/support/code_point.h"

#include <utf8proc.h>

#include <array>

namespace dtrans {

// The tokenizer calls these for every character, so ASCII skips the call into the library.
constexpr char32_t kFirstNonAscii = 0x80;

CodePoint decode_code_point(std::string_view text) {
  const auto* const bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  if (!text.empty() && bytes[0] < kFirstNonAscii) return {bytes[0], 1};
  utf8proc_int32_t value = 0;
  const utf8proc_ssize_t length = utf8proc_iterate(bytes, std::ssize(text), &value);
  if (length <= 0) return {};
  return {static_cast<char32_t>(value), static_cast<std::size_t>(length)};
}

void append_utf8(std::string& text, char32_t code_point) {
  if (code_point < kFirstNonAscii) {
    text += static_cast<char>(code_point);
    return;
  }
  std::array<utf8proc_uint8_t, 4> bytes{};
  const utf8proc_ssize_t length =
      utf8proc_encode_char(static_cast<utf8proc_int32_t>(code_point), bytes.data());
  text.append(reinterpret_cast<const char*>(bytes.data()), length);
}

}  // namespace dtrans
