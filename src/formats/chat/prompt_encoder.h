// Tokenizes a rendered chat, so that only the template's own text can become a marker.
#pragma once

#include <set>

#include "formats/jinja/text.h"
#include "formats/tokenizer/pipeline.h"

namespace dtrans::chat {

/// A marker is a special token, or another added token with which the template frames a turn.
class PromptEncoder {
 public:
  /// `pipeline` must outlive this. `example` is a plain conversation as the template renders it.
  PromptEncoder(const tokenizer::Pipeline& pipeline, std::string_view example);

  [[nodiscard]] std::vector<Token> encode(const jinja::Text& text, bool starts_text = true) const;
  [[nodiscard]] bool is_marker(Token token) const { return tokens_.contains(token); }

 private:
  const tokenizer::Pipeline& pipeline_;
  tokenizer::AddedTokens markers_;
  std::set<Token> tokens_;
};

}  // namespace dtrans::chat
