// Programs read JSON and the library's strings, so those keep the names that were released, such
// as `linear`. People read the field's usual ones, such as `matmul`. hw/isa.toml has the pairs.
#pragma once

#include <string>
#include <string_view>

namespace dtrans::backend {

/// Replaces each whole word that has a released spelling. `dtrans::with_usual_names` undoes it.
std::string with_released_names(std::string_view text);

}  // namespace dtrans::backend
