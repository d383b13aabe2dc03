#include "base/support/transcode.h"

#include <iconv.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>

#include "base/support/fail.h"

namespace dtrans {

Transcoded transcode(std::string_view bytes, const char* from, const char* to) {
  iconv_t opened = ::iconv_open(to, from);
  if (reinterpret_cast<std::intptr_t>(opened) == -1)
    fail(ErrorKind::unsupported, "this system's iconv cannot convert {} to {}", from, to);
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, ::iconv_close);

  Transcoded result;
  char* input = const_cast<char*>(bytes.data());  // iconv only reads it.
  std::size_t unread = bytes.size();
  std::array<char, 4096> chunk{};
  for (int error = E2BIG; error == E2BIG && unread > 0;) {
    char* output = chunk.data();
    std::size_t room = chunk.size();
    ::iconv(converter.get(), &input, &unread, &output, &room);
    error = unread > 0 ? errno : 0;
    result.text.append(chunk.data(), output);
    result.ends_inside_character = error == EINVAL;
  }
  result.bytes_read = bytes.size() - unread;
  return result;
}

}  // namespace dtrans
