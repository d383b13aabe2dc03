// Finding a tokenizer's file, and telling by its content what it is.
#pragma once

#include <filesystem>

#include "base/support/folder.h"
#include "formats/tokenizer/pipeline.h"

namespace dtrans::tokenizer {

/// The first release ignored most of what the side files say, and its batches must resume as they
/// began.
enum class Reading : bool { current, first_release };

/// `tokenizer.json`, or else `vocab.json` with `merges.txt`, or else `tokenizer.model`.
std::optional<std::filesystem::path> find_main_file(Folder& folder);

/// That file, as the side files amend it.
Pipeline load(Folder& folder, Reading reading = Reading::current);

/// A folder; or, as it stands, any of those files under any name, llama2.c's `tokenizer.bin` or a
/// GGUF file.
Pipeline load(const std::filesystem::path& path, Reading reading = Reading::current);

/// Where llama2.c may keep the tokenizer of a checkpoint.
std::vector<std::filesystem::path> files_beside(const std::filesystem::path& checkpoint,
                                                std::size_t vocabulary);
/// The first of those that has `vocabulary` tokens.
Pipeline load_beside(const std::filesystem::path& checkpoint, std::size_t vocabulary);

}  // namespace dtrans::tokenizer
