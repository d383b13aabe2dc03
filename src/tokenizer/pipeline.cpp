#include "tokenizer/pipeline.h"

#include "support/utf8.h"

namespace dtrans::tokenizer {

std::vector<Token> Pipeline::encode(std::string_view text) const {
  require_utf8(text, "the text");
  std::vector<Token> tokens;
  const auto on_token = [&](Token token) { tokens.push_back(token); };
  const WordSink on_word = [&](Word word) { bpe.encode(word.text, tokens); };
  const auto on_raw_text = [&](std::string_view raw) {
    const std::string normal = rewritten(normalizer, std::string(raw));
    const auto on_normal_text = [&](std::string_view part) {
      pre_tokenizer({part, raw.data() == text.data() && part.data() == normal.data()}, on_word);
    };
    added_after_normalizing.split(normal, on_normal_text, on_token);
  };
  added_before_normalizing.split(text, on_raw_text, on_token);
  return tokens;
}

std::string_view Pipeline::bytes_of(Token token) const {
  const auto index = static_cast<std::size_t>(token);
  return index < token_bytes.size() ? std::string_view(token_bytes[index]) : std::string_view();
}

}  // namespace dtrans::tokenizer
