// The safetensors format: a JSON header, then the tensors' bytes at any alignment.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "model/tensor.h"
#include "support/file.h"
#include "support/folder.h"

namespace dtrans::model {

struct StoredTensor {
  std::string name;
  std::string dtype;  ///< As the file spells it, such as "BF16".
  std::vector<std::uint64_t> dimensions;
  std::shared_ptr<const File> file;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;

  /// Throws unless it holds floats and has exactly these one or two dimensions.
  [[nodiscard]] Tensor as_tensor(const std::vector<std::uint64_t>& expected) const;
};

using StoredTensors = std::map<std::string, StoredTensor>;

/// Reads and checks the header; no tensor's data.
StoredTensors open_safetensors(const std::filesystem::path& path);

bool has_safetensors(Folder& folder);

/// `model.safetensors`, or all the shards that `model.safetensors.index.json` lists.
StoredTensors open_safetensors(Folder& folder);

}  // namespace dtrans::model
