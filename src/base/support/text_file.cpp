#include "base/support/text_file.h"

#include <utility>

#include "base/support/fail.h"
#include "base/support/file.h"
#include "base/support/transcode.h"
#include "base/support/utf8.h"

namespace dtrans {
namespace {

using namespace std::string_view_literals;

// iconv takes the byte order from the mark, and drops it.
std::string from_utf16(std::string_view bytes, const std::filesystem::path& name) {
  Transcoded result = transcode(bytes, "UTF-16", "UTF-8");
  if (result.ends_inside_character)
    fail(ErrorKind::bad_input, "{} is UTF-16 that ends inside a character", quote_path(name));
  if (result.bytes_read < bytes.size()) {
    fail(ErrorKind::bad_input, "{} is UTF-16 with half a character at offset {}", quote_path(name),
         result.bytes_read);
  }
  return std::move(result.text);
}

}  // namespace

std::string decode_text(std::string bytes, const std::filesystem::path& name, Nuls nuls) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv)) {
    fail(ErrorKind::bad_input, "{} is UTF-32. Save it as UTF-8.", quote_path(name));
  }
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))
    return from_utf16(bytes, name);
  if (const auto problem = describe_nul(bytes, name);
      problem && (nuls == Nuls::refuse || !is_utf8(bytes)))
    fail(ErrorKind::bad_input, "{}. Save it as UTF-8.", *problem);
  require_utf8(bytes, quote_path(name));
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return bytes;
}

std::optional<std::string> describe_nul(std::string_view text, const std::filesystem::path& name) {
  if (text.find('\0') == std::string_view::npos) return std::nullopt;
  return fmt::format("{} holds NUL bytes, as UTF-16 with no byte order mark does",
                     quote_path(name));
}

std::string read_text_file(const std::filesystem::path& path, Nuls nuls) {
  const File file(path);
  return decode_text(read_to_end(file.descriptor(), path, kLargestTextFile), path, nuls);
}

bool convert_windows_line_ends(std::string& text) {
  for (std::size_t at = text.find_first_of("\r\n"); at != std::string::npos;
       at = text.find_first_of("\r\n", at + 2)) {
    if (text.compare(at, 2, "\r\n") != 0) return false;
  }
  return std::erase(text, '\r') > 0;
}

}  // namespace dtrans
