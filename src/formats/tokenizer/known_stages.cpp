#include "formats/tokenizer/known_stages.h"

#include <fmt/core.h>

#include "base/support/json.h"

namespace dtrans::tokenizer {

namespace {

// Empty for those that split as GPT-2 does.
std::string pattern_for(PreTokenizerType type) {
  using enum PreTokenizerType;
  const std::string ending = R"((?i:'s|'t|'re|'ve|'m|'ll|'d))";
  const std::string lead = R"([^\r\n\p{L}\p{N}]?)";
  const std::string digits = type == llama3 || type == gpt4o ? R"(|\p{N}{1,3})" : R"(|\p{N})";
  const std::string spaces = R"(|\s*[\r\n]+|\s+(?!\S)|\s+)";
  if (type == llama3 || type == qwen2)
    return ending + "|" + lead + R"(\p{L}+)" + digits + R"(| ?[^\s\p{L}\p{N}]+[\r\n]*)" + spaces;
  if (type == qwen3_5) {
    return ending + "|" + lead + R"([\p{L}\p{M}]+)" + digits +
           R"(| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*)" + spaces;
  }
  if (type != gpt4o && type != tekken) return {};
  // A word ends where a capital follows a small letter.
  const std::string upper = R"([\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}])";
  const std::string lower = R"([\p{Ll}\p{Lm}\p{Lo}\p{M}])";
  const std::string tail = type == gpt4o ? ending + "?" : "";
  return lead + upper + "*" + lower + "+" + tail + "|" + lead + upper + "+" + lower + "*" + tail +
         digits + R"(| ?[^\s\p{L}\p{N}]+[\r\n/]*)" + spaces;
}

}  // namespace

std::string stages_for(PreTokenizerType type) {
  using enum PreTokenizerType;
  std::string first = R"({"type": "Sequence"})";
  if (type == smollm) first = R"({"type": "Digits", "individual_digits": true})";
  const std::string pattern = pattern_for(type);
  const bool has_own_pattern = !pattern.empty();
  if (has_own_pattern) {
    first =
        fmt::format(R"({{"type": "Split", "behavior": "Isolated", "pattern": {{"Regex": {}}}}})",
                    json_string(pattern));
  }
  return fmt::format(
      R"({{"normalizer": {}, "pre_tokenizer": {{"type": "Sequence", )"
      R"("pretokenizers": [{}, {{"type": "ByteLevel", )"
      R"("add_prefix_space": false, "use_regex": {}}}]}}}})",
      type == neox || type == qwen2 || type == qwen3_5 ? R"({"type": "NFC"})" : "null", first,
      !has_own_pattern);
}

std::string metaspace_stages(std::string_view prepend_scheme, std::string_view normalizer) {
  return fmt::format(R"({{"normalizer": {}, "pre_tokenizer": {{"type": "Metaspace", )"
                     R"("replacement": "\u2581", "prepend_scheme": "{}", "split": false}}}})",
                     normalizer, prepend_scheme);
}

}  // namespace dtrans::tokenizer
