#include "base/support/strings.h"

#include <algorithm>

namespace dtrans {

std::string lower_case(std::string text) {
  for (char& each : text) {
    if (each >= 'A' && each <= 'Z') each = static_cast<char>(each - 'A' + 'a');
  }
  return text;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::size_t partial_match(std::string_view text, std::string_view marker) {
  for (std::size_t length = std::min(text.size() + 1, marker.size()); length-- > 1;) {
    if (text.ends_with(marker.substr(0, length))) return length;
  }
  return 0;
}

bool is_made_of_letters_and(std::string_view text, std::string_view marks) {
  return std::ranges::all_of(text, [&](char each) {
    return (each >= 'a' && each <= 'z') || (each >= 'A' && each <= 'Z') ||
           (each >= '0' && each <= '9') || marks.find(each) != std::string_view::npos;
  });
}

}  // namespace dtrans
