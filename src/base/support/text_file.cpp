#include "base/support/text_file.h"

#include <algorithm>

#include "base/support/fail.h"
#include "base/support/file.h"
#include "base/support/utf8.h"

namespace dtrans {
namespace {

using namespace std::string_view_literals;

std::string from_utf16(std::string_view bytes, bool big_endian, const std::filesystem::path& name) {
  const auto unit_at = [&](std::size_t at) -> char32_t {
    if (at + 1 >= bytes.size()) {
      fail(ErrorKind::bad_input, "{} is UTF-16 that ends inside a character", quote_path(name));
    }
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    return static_cast<char32_t>(big_endian ? first << 8 | second : second << 8 | first);
  };
  std::string text;
  for (std::size_t at = 2; at < bytes.size(); at += 2) {
    char32_t code_point = unit_at(at);
    if ((code_point & 0xF800) == 0xD800) {
      if (code_point >= 0xDC00 || (unit_at(at + 2) & 0xFC00) != 0xDC00) {
        fail(ErrorKind::bad_input, "{} is UTF-16 with half a character at offset {}",
             quote_path(name), at);
      }
      at += 2;
      code_point = 0x10000 + ((code_point & 0x3FF) << 10 | (unit_at(at) & 0x3FF));
    }
    append_utf8(text, code_point);
  }
  return text;
}

// Latin text in UTF-16 passes for UTF-8, with a NUL beside each letter.
bool looks_like_unmarked_utf16(std::string_view bytes) {
  const std::string_view start = bytes.substr(0, 256);
  const auto nuls = static_cast<std::size_t>(std::count(start.begin(), start.end(), '\0'));
  return bytes.size() % 2 == 0 && nuls >= 2 && nuls * 5 >= start.size() * 2;
}

}  // namespace

std::string decode_text(std::string bytes, const std::filesystem::path& name) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv)) {
    fail(ErrorKind::bad_input, "{} is UTF-32. Save it as UTF-8.", quote_path(name));
  }
  if (bytes.starts_with("\xFF\xFE")) return from_utf16(bytes, false, name);
  if (bytes.starts_with("\xFE\xFF")) return from_utf16(bytes, true, name);
  if (looks_like_unmarked_utf16(bytes)) {
    fail(ErrorKind::bad_input, "{} is binary, or UTF-16 with no byte order mark. Save it as UTF-8.",
         quote_path(name));
  }
  require_utf8(bytes, quote_path(name));
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return bytes;
}

std::string read_text_file(const std::filesystem::path& path) {
  const File file(path);
  return decode_text(read_to_end(file.descriptor(), path, kLargestTextFile), path);
}

bool convert_windows_line_ends(std::string& text) {
  for (std::size_t at = text.find_first_of("\r\n"); at != std::string::npos;
       at = text.find_first_of("\r\n", at + 2)) {
    if (text.compare(at, 2, "\r\n") != 0) return false;
  }
  return std::erase(text, '\r') > 0;
}

}  // namespace dtrans
