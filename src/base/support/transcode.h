// Text from one encoding to another, through iconv.
#pragma once

#include <string>
#include <string_view>

namespace dtrans {

struct Transcoded {
  std::string text;
  std::size_t bytes_read = 0;  ///< Fewer than all, if it stopped at a bad character.
  bool ends_inside_character = false;
};

/// `from` and `to` are iconv's names for the encodings.
Transcoded transcode(std::string_view bytes, const char* from, const char* to);

}  // namespace dtrans
