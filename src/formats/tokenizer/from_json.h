// Reading a tokenizer from Hugging Face's files.
#pragma once

#include <filesystem>

#include "base/support/folder.h"
#include "formats/tokenizer/pipeline.h"

namespace dtrans::tokenizer {

/// A `tokenizer.json`, or a `vocab.json` or `merges.txt` whose partner is in `folder`.
Pipeline from_json(const std::filesystem::path& file, Folder& folder);

/// Only the tokens and the merges: it still needs its stages.
Pipeline from_byte_level_bpe(const Json& vocabulary, const std::filesystem::path& merges);

/// An empty object if the folder has no such file.
Json read_if_present(Folder& folder, const std::string& name);

}  // namespace dtrans::tokenizer
