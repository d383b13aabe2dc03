// The migration from version 1 of the `.dtrans` file, whose manifest has a shape and no operations.
#pragma once

#include <string>

#include "base/support/json.h"

namespace dtrans::archive {

/// The version 2 manifest for the same data.
std::string migrate_version1(const Json& manifest);

}  // namespace dtrans::archive
