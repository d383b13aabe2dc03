// What a mistyped name may have meant.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace dtrans {

/// Such as " (did you mean u280?)", or nothing if no name is near enough.
std::string suggestion_for(std::string_view typed, std::span<const std::string> names);

}  // namespace dtrans
