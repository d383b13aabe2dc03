#include "formats/tokenizer/added_tokens.h"

#include "base/support/utf8.h"
#include "formats/tokenizer/pattern.h"

namespace dtrans::tokenizer {
namespace {

std::string_view first_of(std::string_view text) {
  return text.empty() ? text : text.substr(0, first_character(text).length);
}

std::string_view last_of(std::string_view text) {
  std::size_t start = text.size();
  while (start > 0 && (text[--start] & 0xC0) == 0x80) {
  }
  return text.substr(start);
}

bool is_space(std::string_view character) {
  static const Pattern space = Pattern::regex(R"(\s)");
  return !space.find_all(character).empty();
}

// Unicode's \w, which unlike PCRE2's has marks, the joiners and the enclosed letters.
bool is_word_character(std::string_view character) {
  static const Pattern word =
      Pattern::regex(R"([\p{L}\p{M}\p{Nd}\p{Nl}\p{Pc}\x{200C}\x{200D}\x{24B6}-\x{24E9})"
                     R"(\x{1F130}-\x{1F149}\x{1F150}-\x{1F169}\x{1F170}-\x{1F189}])");
  return !word.find_all(character).empty();
}

bool stands_alone(std::string_view before, std::string_view after) {
  return !is_word_character(last_of(before)) && !is_word_character(first_of(after));
}

std::string_view without_trailing_space(std::string_view text) {
  while (is_space(last_of(text))) text.remove_suffix(last_of(text).size());
  return text;
}

std::size_t leading_space(std::string_view text) {
  std::string_view rest = text;
  while (is_space(first_of(rest))) rest.remove_prefix(first_of(rest).size());
  return text.size() - rest.size();
}

}  // namespace

void AddedTokens::add(std::string_view content, const AddedToken& token) {
  std::size_t node = 0;
  for (const char byte : content) {
    node = trie_[node].children.try_emplace(byte, trie_.size()).first->second;
    if (node == trie_.size()) trie_.emplace_back();
  }
  trie_[node].is_token = true;
  trie_[node].token = token;
  all_.emplace_back(content, token);
}

std::pair<std::size_t, std::size_t> AddedTokens::longest_at(std::string_view text) const {
  std::pair<std::size_t, std::size_t> longest{0, 0};
  std::size_t node = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto child = trie_[node].children.find(text[i]);
    if (child == trie_[node].children.end()) break;
    node = child->second;
    if (trie_[node].is_token) longest = {node, i + 1};
  }
  return longest;
}

void AddedTokens::split(std::string_view text, const Filter& counts,
                        const std::function<void(std::string_view)>& on_text,
                        const std::function<void(Token)>& on_token) const {
  std::size_t reported = 0;
  for (std::size_t at = 0; at < text.size();) {
    const auto [node, length] = longest_at(text.substr(at));
    const std::size_t start = at;
    at += std::max<std::size_t>(length, 1);
    const AddedToken& added = trie_[node].token;
    if (length == 0 || !counts(added, start, at) ||
        (added.single_word && !stands_alone(text.substr(0, start), text.substr(at)))) {
      continue;
    }
    std::string_view before = text.substr(reported, start - std::min(reported, start));
    if (added.strips_left) before = without_trailing_space(before);
    if (!before.empty()) on_text(before);
    on_token(added.token);
    reported = at + (added.strips_right ? leading_space(text.substr(at)) : 0);
  }
  if (reported < text.size()) on_text(text.substr(reported));
}

}  // namespace dtrans::tokenizer
