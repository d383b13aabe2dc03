// Reading a tokenizer from Hugging Face's files.
#pragma once

#include <filesystem>

#include "base/support/folder.h"
#include "formats/tokenizer/pipeline.h"

namespace dtrans::tokenizer {

/// A `tokenizer.json`, or a `vocab.json` or `merges.txt` whose partner is in `folder`.
Pipeline from_json(const std::filesystem::path& file, Folder& folder);

}  // namespace dtrans::tokenizer
