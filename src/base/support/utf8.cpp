#include "base/support/utf8.h"

#include <algorithm>
#include <array>

#include "base/support/fail.h"

namespace dtrans {
namespace {

using Status = Utf8Character::Status;

constexpr std::size_t kLongestCharacter = 4;

// Whether more bytes could make one character of `prefix`. If any could, then the lowest or the
// highest continuation bytes do.
bool can_be_completed(std::string_view prefix) {
  return std::ranges::any_of(std::array{'\x80', '\xBF'}, [&](char continuation) {
    std::string padded(prefix);
    padded.resize(kLongestCharacter, continuation);
    return decode_code_point(padded).length > prefix.size();
  });
}

std::size_t valid_length(std::string_view text) {
  std::size_t at = 0;
  while (const std::size_t length = decode_code_point(text.substr(at)).length) at += length;
  return at;
}

}  // namespace

// An invalid sequence runs for as long as it could have become a character. Unicode calls that a
// maximal subpart, and the `tokenizers` package also writes one U+FFFD for each.
Utf8Character first_character(std::string_view text) {
  if (const auto [value, length] = decode_code_point(text); length > 0)
    return {Status::whole, length, value};
  std::size_t length = 0;
  while (length < text.size() && can_be_completed(text.substr(0, length + 1))) ++length;
  if (length == text.size()) return {Status::unfinished, length, 0};
  return {Status::invalid, std::max<std::size_t>(length, 1), 0};
}

bool is_utf8(std::string_view text) { return valid_length(text) == text.size(); }

void require_utf8(std::string_view text, std::string_view what) {
  const std::size_t at = valid_length(text);
  if (at == text.size()) return;
  fail(ErrorKind::bad_input, "{} is not UTF-8: byte 0x{:02X} at offset {}. Save it as UTF-8.", what,
       static_cast<unsigned char>(text[at]), at);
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
