#include "formats/tokenizer/known_stages.h"

#include <fmt/core.h>

namespace dtrans::tokenizer {

std::string stages_for(PreTokenizerType type) {
  std::string first = R"({"type": "Sequence"})";
  if (type == PreTokenizerType::smollm) first = R"({"type": "Digits", "individual_digits": true})";
  const bool has_own_pattern = type == PreTokenizerType::llama3 || type == PreTokenizerType::qwen2;
  if (has_own_pattern) {
    first = fmt::format(
        R"({{"type": "Split", "behavior": "Isolated", "pattern": {{"Regex": "{}{}{}"}}}})",
        R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|\\p{N})",
        type == PreTokenizerType::llama3 ? "{1,3}" : "",
        R"(| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+)");
  }
  return fmt::format(R"({{"normalizer": {}, "pre_tokenizer": {{"type": "Sequence", )"
                     R"("pretokenizers": [{}, {{"type": "ByteLevel", )"
                     R"("add_prefix_space": false, "use_regex": {}}}]}}}})",
                     type == PreTokenizerType::qwen2 ? R"({"type": "NFC"})" : "null", first,
                     !has_own_pattern);
}

std::string metaspace_stages(std::string_view prepend_scheme, std::string_view normalizer) {
  return fmt::format(R"({{"normalizer": {}, "pre_tokenizer": {{"type": "Metaspace", )"
                     R"("replacement": "\u2581", "prepend_scheme": "{}", "split": false}}}})",
                     normalizer, prepend_scheme);
}

}  // namespace dtrans::tokenizer
