// Jinja's operators, which are Python's.
#pragma once

#include "formats/jinja/value.h"

namespace dtrans::jinja {

/// For all but `and` and `or`. Whole numbers have 64 bits, and an overflow is an error.
Value apply_operator(std::string_view symbol, const Value& left, const Value& right);

/// `object.name` tries a method before a key, and `object[key]` a key before a method.
Value attribute_of(const Value& object, std::string_view name);
Value item_of(const Value& object, const Value& key);

Value slice_of(const Value& object, const Value& start, const Value& end, const Value& step);

}  // namespace dtrans::jinja
