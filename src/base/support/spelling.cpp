#include "base/support/spelling.h"
#include "base/support/strings.h"

#include <algorithm>
#include <vector>

namespace dtrans {
namespace {

constexpr std::size_t kLongestName = 64;

std::string folded(std::string_view name) {
  std::string letters = lower_case(std::string(name));
  std::erase_if(letters, [](char each) { return each == '-' || each == '_'; });
  return letters;
}

// The fewest insertions, deletions, changes and swaps of neighbours.
std::size_t edits_between(std::string_view from, std::string_view to) {
  std::vector edits(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
  for (std::size_t i = 0; i <= from.size(); ++i) {
    for (std::size_t j = 0; j <= to.size(); ++j) {
      std::size_t& fewest = edits[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      fewest = std::min({edits[i - 1][j] + 1, edits[i][j - 1] + 1,
                         edits[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1])
        fewest = std::min(fewest, edits[i - 2][j - 2] + 1);
    }
  }
  return edits.back().back();
}

}  // namespace

std::string suggestion_for(std::string_view typed, std::span<const std::string> names) {
  const std::string given = folded(typed.substr(0, kLongestName));
  std::string nearest;
  std::size_t fewest = (given.size() + 1) / 3 + 1;
  for (const std::string& name : names) {
    const std::string known = folded(name);
    const bool is_shortened = std::min(given.size(), known.size()) >= 3 &&
                              (given.starts_with(known) || known.starts_with(given));
    const std::size_t edits = std::min(edits_between(given, known), is_shortened ? 1 : fewest);
    if (edits >= fewest) continue;
    fewest = edits;
    nearest = name;
  }
  return nearest.empty() ? "" : " (did you mean " + nearest + "?)";
}

}  // namespace dtrans
