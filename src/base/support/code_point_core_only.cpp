// Replaces code_point.cpp in a DTRANS_CORE_ONLY build, which can link only the C library.
#include <cstring>

#include "base/support/code_point.h"
#include "base/support/transcode.h"

namespace dtrans {

CodePoint decode_code_point(std::string_view text) {
  CodePoint found;
  for (found.length = 1; found.length <= sizeof found.value; ++found.length) {
    const std::string wide = transcode(text.substr(0, found.length), "UTF-8", "WCHAR_T").text;
    if (wide.empty()) continue;
    std::memcpy(&found.value, wide.data(), sizeof found.value);
    return found.value <= 0x10FFFF ? found : CodePoint();
  }
  return {};
}

}  // namespace dtrans
