#include "base/support/utf8.h"

#include <algorithm>

#include "base/support/fail.h"

namespace dtrans {

using Status = Utf8Character::Status;

Utf8Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {Status::whole, 1, lead};
  if (lead < 0xC2 || lead > 0xF4) return {Status::invalid, 1, 0};

  const std::size_t length = lead < 0xE0 ? 2 : (lead < 0xF0 ? 3 : 4);
  // The second byte's range rules out overlong forms, surrogates and values past U+10FFFF.
  unsigned low = lead == 0xE0 ? 0xA0 : (lead == 0xF0 ? 0x90 : 0x80);
  unsigned high = lead == 0xED ? 0x9F : (lead == 0xF4 ? 0x8F : 0xBF);
  char32_t code_point = lead & (0x7FU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    if (i == text.size()) return {Status::unfinished, i, 0};
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte < low || byte > high) return {Status::invalid, i, 0};
    code_point = code_point << 6 | (byte & 0x3FU);
    low = 0x80;
    high = 0xBF;
  }
  return {Status::whole, length, code_point};
}

void append_utf8(std::string& text, char32_t code_point) {
  if (code_point < 0x80) {
    text += static_cast<char>(code_point);
    return;
  }
  const int continuations = code_point < 0x800 ? 1 : (code_point < 0x10000 ? 2 : 3);
  text += static_cast<char>(0xFF80U >> continuations | code_point >> (6 * continuations));
  for (int i = continuations - 1; i >= 0; --i) {
    text += static_cast<char>(0x80 | (code_point >> (6 * i) & 0x3F));
  }
}

void require_utf8(std::string_view text, std::string_view what) {
  for (std::size_t at = 0; at < text.size();) {
    const Utf8Character character = first_character(text.substr(at));
    if (character.status != Status::whole) {
      fail(ErrorKind::bad_input, "{} is not UTF-8: byte 0x{:02X} at offset {}. Save it as UTF-8.",
           what, static_cast<unsigned char>(text[at]), at);
    }
    at += character.length;
  }
}

std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char each) { return each < ' ' || each == 0x7F; }, ' ');
  return text;
}

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 300;
  std::string quoted = "'";
  while (!text.empty() && quoted.size() < kLongest) {
    const auto [status, length, code_point] = first_character(text);
    const bool is_control = code_point < 0x20 || (code_point >= 0x7F && code_point < 0xA0);
    if (status == Status::whole && !is_control) {
      quoted += text.substr(0, length);
    } else {
      for (const char byte : text.substr(0, length)) {
        quoted += fmt::format("\\x{:02X}", static_cast<unsigned char>(byte));
      }
    }
    text.remove_prefix(length);
  }
  return quoted + (text.empty() ? "'" : "...'");
}

}  // namespace dtrans
