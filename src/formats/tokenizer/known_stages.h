// The stages of well-known tokenizers, for files that only name them.
#pragma once

#include <string>
#include <string_view>

namespace dtrans::tokenizer {

enum class PreTokenizerType { gpt2, neox, smollm, llama3, qwen2, qwen3_5, gpt4o, tekken };

/// Both give the JSON that Pipeline::set_stages takes.
std::string stages_for(PreTokenizerType type);
std::string metaspace_stages(std::string_view prepend_scheme, std::string_view normalizer = "null");

}  // namespace dtrans::tokenizer
