// The safetensors format: a JSON header, then the tensors' bytes at any alignment.
#pragma once

#include <filesystem>

#include "base/support/folder.h"
#include "formats/model/stored_tensor.h"

namespace dtrans::model {

/// Reads and checks the header; no tensor's data.
StoredTensors open_safetensors(const std::filesystem::path& path);

bool has_safetensors(Folder& folder);

/// `model.safetensors`, or all the shards that `model.safetensors.index.json` lists.
StoredTensors open_safetensors(Folder& folder);

}  // namespace dtrans::model
