// A template's source as tokens. White space is treated as transformers has Jinja treat it, with
// `trim_blocks` and `lstrip_blocks`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dtrans::jinja {

struct Lexeme {
  enum class Kind {
    data,       ///< Text outside the tags.
    output,     ///< {{
    statement,  ///< {%
    close,      ///< }} or %}
    name,
    string,  ///< With its escapes resolved.
    number,
    symbol,
    end,
  };

  Kind kind;
  std::string text;
  std::size_t line;
};

/// The last is of kind `end`. `line` follows the work, so that the caller can place an error.
std::vector<Lexeme> tokenize(std::string_view source, std::size_t& line);

}  // namespace dtrans::jinja
