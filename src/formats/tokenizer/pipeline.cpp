#include "formats/tokenizer/pipeline.h"

#include <fmt/core.h>

#include "base/support/utf8.h"

namespace dtrans::tokenizer {

void Pipeline::set_stages(const Json& root) {
  normalizer = read_normalizer(root["normalizer"]);
  pre_tokenizer = read_pre_tokenizer(root["pre_tokenizer"]);
  stages = fmt::format(R"({{"normalizer":{},"pre_tokenizer":{}}})", root["normalizer"].text(),
                       root["pre_tokenizer"].text());
}

void Pipeline::set_bytes(Token token, std::string bytes) {
  const auto index = static_cast<std::size_t>(token);
  if (index >= token_bytes.size()) token_bytes.resize(index + 1);
  token_bytes[index] = std::move(bytes);
}

std::optional<Token> Pipeline::find_added(std::string_view spelling) const {
  for (const AddedTokens* list : {&added_before_normalizing, &added_after_normalizing}) {
    for (const auto& [content, added] : list->all()) {
      if (bytes_of(added.token) == spelling) return added.token;
    }
  }
  return std::nullopt;
}

std::vector<Token> Pipeline::encode(std::string_view text, Specials specials,
                                    bool starts_text) const {
  require_utf8(text, "the text");
  std::vector<Token> tokens;
  const auto on_token = [&](Token token) { tokens.push_back(token); };
  const WordSink on_word = [&](Word word) { bpe.encode(word.text, tokens); };
  const auto on_raw_text = [&](std::string_view raw) {
    const std::string normal = rewritten(normalizer, std::string(raw));
    const auto on_normal_text = [&](std::string_view part) {
      const bool is_first = raw.data() == text.data() && part.data() == normal.data();
      pre_tokenizer({part, starts_text && is_first}, on_word);
    };
    added_after_normalizing.split(normal, specials, on_normal_text, on_token);
  };
  added_before_normalizing.split(text, specials, on_raw_text, on_token);
  return tokens;
}

std::string_view Pipeline::bytes_of(Token token) const {
  const auto index = static_cast<std::size_t>(token);
  return index < token_bytes.size() ? std::string_view(token_bytes[index]) : std::string_view();
}

}  // namespace dtrans::tokenizer
