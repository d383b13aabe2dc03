#include "formats/tokenizer/byte_level.h"

#include <array>

#include "base/support/utf8.h"

namespace dtrans::tokenizer {
namespace {

struct Alphabet {
  std::array<char32_t, 256> characters{};
  std::array<int, 512> bytes{};  // -1 for a character outside it.
};

// A printable byte is its own Latin-1 character; the others count up from U+0100.
constexpr Alphabet kAlphabet = [] {
  Alphabet alphabet;
  alphabet.bytes.fill(-1);
  char32_t spare = 0x100;
  for (char32_t byte = 0; byte < 256; ++byte) {
    const bool is_printable = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    alphabet.characters[byte] = is_printable ? byte : spare++;
    alphabet.bytes[alphabet.characters[byte]] = static_cast<int>(byte);
  }
  return alphabet;
}();

}  // namespace

std::string to_byte_level(std::string_view bytes) {
  static const auto spellings = [] {
    std::array<std::string, 256> all;
    for (std::size_t byte = 0; byte < all.size(); ++byte)
      append_utf8(all[byte], kAlphabet.characters[byte]);
    return all;
  }();
  std::string spelling;
  for (const unsigned char byte : bytes) {
    for (const char each : spellings[byte]) spelling += each;
  }
  return spelling;
}

std::optional<std::string> from_byte_level(std::string_view spelling) {
  std::string bytes;
  while (!spelling.empty()) {
    const auto [status, length, code_point] = first_character(spelling);
    if (code_point >= kAlphabet.bytes.size() || kAlphabet.bytes[code_point] < 0)
      return std::nullopt;
    bytes += static_cast<char>(kAlphabet.bytes[code_point]);
    spelling.remove_prefix(length);
  }
  return bytes;
}

}  // namespace dtrans::tokenizer
