// Which JSON schemas constrained decoding can enforce.
#pragma once

#include <string_view>

namespace dtrans::grammar {

/// Throws, naming the keyword, unless every reply that follows the schema's grammar will meet it.
/// xgrammar passes over some keywords in silence, and over others when they stand together.
void require_enforceable(std::string_view schema);

}  // namespace dtrans::grammar
