// A folder's main tokenizer file, as transformers' AutoTokenizer amends it by the files beside it.
#pragma once

#include <filesystem>

#include "formats/tokenizer/side_files.h"

namespace dtrans::tokenizer {

/// `file` is the folder's tokenizer.json, vocab.json or tokenizer.model.
Pipeline from_folder(const std::filesystem::path& file, Folder& folder, SideFiles side);

}  // namespace dtrans::tokenizer
