// A Hugging Face checkpoint as a Model: which tensor name plays which role.
#pragma once

#include "base/support/folder.h"
#include "formats/model/model.h"

namespace dtrans::model {

/// Checks every tensor's name, type and dimensions against `shape`, and reads none of them.
Model open_checkpoint(Folder& folder, const Shape& shape);

}  // namespace dtrans::model
