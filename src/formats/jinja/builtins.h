// Jinja's filters and tests, and the methods of Python's strings and mappings.
#pragma once

#include "formats/jinja/budget.h"

namespace dtrans::jinja {

/// These charge their work to the budget, and throw for a name that dtrans lacks.
Value apply_filter(std::string_view name, const Value& operand, const Arguments& arguments);
bool apply_test(std::string_view name, const Value& operand, const Arguments& arguments);

/// Undefined if there is none.
Value method_of(const Value& object, std::string_view name);

Text join(const List& parts, const Text& separator);

}  // namespace dtrans::jinja
