// Finding a tokenizer's file, and telling by its content what it is.
#pragma once

#include <filesystem>

#include "base/support/folder.h"
#include "formats/tokenizer/pipeline.h"

namespace dtrans::tokenizer {

/// `tokenizer.json`, or else `vocab.json` with `merges.txt`, or else `tokenizer.model`.
Pipeline load(Folder& folder);

/// Any of those files under any name, llama2.c's `tokenizer.bin`, a GGUF file, or a folder.
Pipeline load(const std::filesystem::path& path);

/// The first that has `vocabulary` tokens, of those that llama2.c keeps beside a checkpoint.
Pipeline load_beside(const std::filesystem::path& checkpoint, std::size_t vocabulary);

}  // namespace dtrans::tokenizer
