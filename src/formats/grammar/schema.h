// Which JSON schemas constrained decoding can enforce.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace dtrans::grammar {

/// Takes a pattern as JSON spells it.
using PatternTest = std::function<bool(const std::string&)>;

/// The schema as xgrammar must be given it. Throws, naming the keyword, unless every reply that
/// follows its grammar will meet it: xgrammar passes over some keywords in silence, and over others
/// when they stand together.
[[nodiscard]] std::string make_enforceable(std::string_view schema, const PatternTest& can_follow);

}  // namespace dtrans::grammar
