// tokenizer.json's `pre_tokenizer`: splitting text into words, which no token spans.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "base/support/json.h"

namespace dtrans::tokenizer {

struct Word {
  std::string_view text;  ///< Never empty.
  bool starts_text;
};

using WordSink = std::function<void(Word)>;
using Splitter = std::function<void(Word, const WordSink&)>;

/// All the steps as one.
Splitter read_pre_tokenizer(const Json& pre_tokenizer);

}  // namespace dtrans::tokenizer
