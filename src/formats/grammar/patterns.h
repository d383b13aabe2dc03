// The patterns and formats of a schema's strings, in a form that xgrammar follows rightly.
#pragma once

#include <string>
#include <string_view>

namespace dtrans::grammar {

/// Avoids what xgrammar 0.2.9 gets wrong. Its `?` and `{n,}` can enter a group in the middle, so
/// that `a(bc+)?` takes "ac"; and with a character beyond ASCII, it forgets that the text is in
/// JSON.
[[nodiscard]] std::string rewrite_regex(std::string_view pattern);

/// For the formats of dates and times; otherwise empty. xgrammar's own take 31 February, the year 0
/// and a leap second in any minute, which clients then fail to parse.
[[nodiscard]] std::string pattern_for(std::string_view format);

}  // namespace dtrans::grammar
