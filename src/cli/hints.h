// Help with typing a command: what was meant, and what may come next.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace dtrans::cli {

/// By command, and then by long flag: the names that it takes, if any. The program itself is "".
using Grammar = std::map<std::string, std::map<std::string, std::vector<std::string>>>;

/// Names the first of `unused` that is an unknown command or flag.
std::optional<std::string> explain_unknown(const Grammar& grammar, const std::string& command,
                                           const std::vector<std::string>& unused);

/// A word a line, for bash's `complete -C`. `cursor` counts characters of `line`.
std::string completions(const Grammar& grammar, const std::string& line, const std::string& cursor);

}  // namespace dtrans::cli
