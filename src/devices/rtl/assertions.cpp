#include "devices/rtl/assertions.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <sstream>

namespace dtrans::rtl {

std::string describe_assertion(std::span<const backend::SourceFile> sources,
                               std::string_view place) {
  const std::size_t colon = place.rfind(':');
  const auto file = std::ranges::find(sources, place.substr(0, colon), &backend::SourceFile::name);
  std::size_t stop_line = 0;
  std::from_chars(place.data() + colon + 1, place.data() + place.size(), stop_line);

  // The label is the last word up to that line that starts a line and ends in a colon.
  std::string label = "one without a label";
  std::istringstream lines(file == sources.end() ? "" : file->text);
  std::string line;
  for (std::size_t number = 1; number <= stop_line && std::getline(lines, line); ++number) {
    std::string word;
    std::istringstream(line) >> word;
    if (word.ends_with(':')) label = word.substr(0, word.size() - 1);
  }
  return fmt::format("{}, at {}", label, place);
}

}  // namespace dtrans::rtl
