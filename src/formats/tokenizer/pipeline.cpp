#include "formats/tokenizer/pipeline.h"

#include <fmt/core.h>

#include "base/support/utf8.h"

namespace dtrans::tokenizer {

ListedToken read_listed_token(std::string content, Token token, const Json& flags) {
  const AddedToken added{token, flags["single_word"].boolean_or(false),
                         flags["lstrip"].boolean_or(false), flags["rstrip"].boolean_or(false),
                         flags["special"].boolean_or(false)};
  return {std::move(content), added, flags["normalized"].boolean_or(!added.is_special)};
}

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

void Pipeline::add(const ListedToken& listed) {
  if (listed.is_normalized) {
    added_after_normalizing.add(rewritten(normalizer, listed.content), listed.added);
  } else {
    added_before_normalizing.add(listed.content, listed.added);
  }
  set_bytes(listed.added.token, listed.content);
}

std::optional<Token> Pipeline::find_added(std::string_view spelling) const {
  for (const AddedTokens* list : {&added_before_normalizing, &added_after_normalizing}) {
    for (const auto& [content, added] : list->all()) {
      if (bytes_of(added.token) == spelling) return added.token;
    }
  }
  return std::nullopt;
}

std::vector<Token> Pipeline::encode(std::string_view text,
                                    const std::function<bool(const AddedToken&)>& counts,
                                    bool starts_text, const Bpe::Forbidden& forbidden) const {
  require_utf8(text, "the text");
  std::vector<Token> tokens;
  const AddedTokens::Filter filter = [&](const AddedToken& token, std::size_t /*start*/,
                                         std::size_t /*end*/) { return counts(token); };
  const auto on_token = [&](Token token) { tokens.push_back(token); };
  const WordSink on_word = [&](Word word) { bpe.encode(word.text, tokens, forbidden); };
  const auto on_raw_text = [&](std::string_view raw) {
    const std::string normal = rewritten(normalizer, std::string(raw));
    const auto on_normal_text = [&](std::string_view part) {
      const bool is_first = raw.data() == text.data() && part.data() == normal.data();
      pre_tokenizer({part, starts_text && is_first}, on_word);
    };
    added_after_normalizing.split(normal, filter, on_normal_text, on_token);
  };
  added_before_normalizing.split(text, filter, on_raw_text, on_token);
  return tokens;
}

std::vector<Token> Pipeline::encode(std::string_view text) const {
  return encode(text, [&](const AddedToken& it) { return !it.is_special || !splits_specials; });
}

std::string_view Pipeline::bytes_of(Token token) const {
  const auto index = static_cast<std::size_t>(token);
  return index < token_bytes.size() ? std::string_view(token_bytes[index]) : std::string_view();
}

}  // namespace dtrans::tokenizer
