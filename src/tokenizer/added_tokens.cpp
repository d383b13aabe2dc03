#include "tokenizer/added_tokens.h"

#include <utf8proc.h>

#include "support/utf8.h"

namespace dtrans::tokenizer {
namespace {

utf8proc_category_t category_of(char32_t code_point) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(code_point));
}

bool is_space(char32_t code_point) {
  const utf8proc_category_t category = category_of(code_point);
  return (code_point >= 9 && code_point <= 13) || code_point == 0x85 ||
         (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

// Letters, marks, digits, letter-like numerals, connectors and the two joiners.
bool is_word_character(char32_t code_point) {
  const utf8proc_category_t category = category_of(code_point);
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) ||
         category == UTF8PROC_CATEGORY_PC || code_point == 0x200C || code_point == 0x200D;
}

Utf8Character last_character(std::string_view text) {
  std::size_t start = text.size() - 1;
  while (start > 0 && (text[start] & 0xC0) == 0x80) --start;
  return first_character(text.substr(start));
}

bool stands_alone(std::string_view before, std::string_view after) {
  return (before.empty() || !is_word_character(last_character(before).code_point)) &&
         (after.empty() || !is_word_character(first_character(after).code_point));
}

std::string_view without_trailing_space(std::string_view text) {
  while (!text.empty() && is_space(last_character(text).code_point)) {
    text.remove_suffix(last_character(text).length);
  }
  return text;
}

std::size_t leading_space(std::string_view text) {
  std::size_t length = 0;
  while (length < text.size() && is_space(first_character(text.substr(length)).code_point)) {
    length += first_character(text.substr(length)).length;
  }
  return length;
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

void AddedTokens::split(std::string_view text, const std::function<void(std::string_view)>& on_text,
                        const std::function<void(Token)>& on_token) const {
  std::size_t reported = 0;
  for (std::size_t at = 0; at < text.size();) {
    const auto [node, length] = longest_at(text.substr(at));
    const std::size_t start = at;
    at += std::max<std::size_t>(length, 1);
    const AddedToken& added = trie_[node].token;
    if (length == 0 ||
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
