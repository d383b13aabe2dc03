// Typing on a terminal, with the cursor keys and a history.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace dtrans::cli {

inline constexpr const char* kTypingPrompt = "> ";

/// Shows the prompt and reads a line, without its LF. Null at the end of the input.
using LineEditor = std::function<std::optional<std::string>()>;

/// Null if standard error is no terminal, or in a build without libedit.
LineEditor make_line_editor();

}  // namespace dtrans::cli
