// llama2.c's checkpoints: versions 0, 1 and 2, and version 0 with a field for f16.
#pragma once

#include <filesystem>
#include <string_view>

#include "formats/model/model.h"

namespace dtrans::model {

/// Version 0 has no magic, so this asks whether the first numbers could be a model's sizes.
bool starts_like_llama2c(std::string_view start);

Model open_llama2c(const std::filesystem::path& path);

/// Its stories are trained to end with the next one's BOS.
inline SpecialTokens llama2c_special_tokens() { return {1, {1, 2}}; }

}  // namespace dtrans::model
