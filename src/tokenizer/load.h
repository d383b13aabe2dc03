// Reading a tokenizer from Hugging Face's files.
#pragma once

#include <filesystem>

#include "support/folder.h"
#include "tokenizer/pipeline.h"

namespace dtrans::tokenizer {

/// `tokenizer.json`, or else `vocab.json` with `merges.txt`.
Pipeline load(Folder& folder);

/// Any of those files, whatever the JSON is called, or their folder.
Pipeline load(const std::filesystem::path& path);

}  // namespace dtrans::tokenizer
