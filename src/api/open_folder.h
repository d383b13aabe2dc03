// What a MODEL argument means.
#pragma once

#include <memory>
#include <string>

#include "dtrans/types.h"
#include "support/folder.h"

namespace dtrans {

/// A path that exists wins over a hub name.
std::unique_ptr<Folder> open_folder(const std::string& name, const Monitor& monitor);

}  // namespace dtrans
