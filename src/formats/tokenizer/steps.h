// What the stages of tokenizer.json have in common.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/support/json.h"
#include "formats/tokenizer/pattern.h"

namespace dtrans::tokenizer {

/// A stage's steps in order: none, itself, or those that a `Sequence` lists under `list_key`.
std::vector<Json> steps_of(const Json& stage, std::string_view list_key);

/// `{"String": ...}` or `{"Regex": ...}`.
Pattern read_pattern(const Json& pattern);

/// SentencePiece's way: a visible character for each space, and one before the text.
struct Metaspace {
  enum class Prefix { always, first, never };

  std::string replacement;
  Prefix prefix;
  bool splits;
};
Metaspace read_metaspace(const Json& step);

}  // namespace dtrans::tokenizer
