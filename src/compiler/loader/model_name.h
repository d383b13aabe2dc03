// What a MODEL argument means.
#pragma once

#include "compiler/loader/source.h"

namespace dtrans::loader {

/// A path that exists wins over a hub name, and a file's content tells its format.
std::unique_ptr<Source> open_source(const std::string& name, const LoadOptions& options);

}  // namespace dtrans::loader
