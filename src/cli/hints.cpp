#include "cli/hints.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "base/support/spelling.h"
#include "base/support/strings.h"
#include "base/support/utf8.h"

namespace dtrans::cli {
namespace {

template <class Map>
std::vector<std::string> names_in(const Map& map) {
  std::vector<std::string> names;
  for (const auto& entry : map) {
    if (!entry.first.empty()) names.push_back(entry.first);
  }
  return names;
}

// The last is the one being typed, which may still be empty.
std::vector<std::string> words_before(const std::string& line, const std::string& cursor) {
  std::size_t characters = leading_number<std::size_t>(cursor).value_or(line.size());
  std::size_t end = 0;
  for (; characters > 0 && end < line.size(); --characters)
    end += first_character(std::string_view(line).substr(end)).length;
  std::string typed = line.substr(0, end);
  std::ranges::replace(typed, '=', ' ');

  std::vector<std::string> words;
  std::istringstream stream(typed);
  for (std::string word; stream >> word;) words.push_back(word);
  if (words.empty() || typed.ends_with(' ')) words.emplace_back();
  return words;
}

std::vector<std::string> candidates_after(const Grammar& grammar,
                                          const std::vector<std::string>& words) {
  const bool is_flag = words.back().starts_with('-');
  if (words.size() <= 2) return is_flag ? names_in(grammar.at("")) : names_in(grammar);
  if (!grammar.contains(words[1])) return {};
  const auto& flags = grammar.at(words[1]);
  if (is_flag) return names_in(flags);
  const auto flag = flags.find(words[words.size() - 2]);
  return flag == flags.end() ? std::vector<std::string>() : flag->second;
}

}  // namespace

std::optional<std::string> explain_unknown(const Grammar& grammar, const std::string& command,
                                           const std::vector<std::string>& unused) {
  for (const std::string& word : unused) {
    const std::string flag = word.substr(0, word.find('='));
    if (word.starts_with('-') && word != "--" && !grammar.at(command).contains(flag)) {
      return fmt::format("there is no option {}{}", quote(flag),
                         suggestion_for(flag, names_in(grammar.at(command))));
    }
    if (command.empty()) {
      return fmt::format("there is no command {}{}", quote(word),
                         suggestion_for(word, names_in(grammar)));
    }
  }
  return std::nullopt;
}

std::string completions(const Grammar& grammar, const std::string& line,
                        const std::string& cursor) {
  const std::vector<std::string> words = words_before(line, cursor);
  std::string lines;
  for (const std::string& candidate : candidates_after(grammar, words)) {
    if (candidate.starts_with(words.back())) lines += candidate + "\n";
  }
  return lines;
}

}  // namespace dtrans::cli
