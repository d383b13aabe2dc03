#include "formats/tokenizer/bpe.h"

#include <algorithm>
#include <queue>
#include <tuple>
#include <utility>

#include "base/support/fail.h"
#include "base/support/utf8.h"

namespace dtrans::tokenizer {
namespace {

constexpr Token kMergedAway = -1;

std::uint64_t pair_key(Token left, Token right) {
  return static_cast<std::uint64_t>(left) << 32 | static_cast<std::uint32_t>(right);
}

}  // namespace

void Bpe::reserve(std::size_t tokens) {
  vocabulary_.reserve(tokens);
  merges_.reserve(tokens);
}

void Bpe::add_merge(const Merge& merge) { merges_[pair_key(merge.left, merge.right)] = merge; }

void Bpe::add_token(std::string_view spelling, Token token) {
  vocabulary_.emplace(spelling, token);
}

bool Bpe::add_merge(std::string_view left, std::string_view right) {
  const auto first = find(left);
  const auto second = find(right);
  const auto result = find(std::string(left).append(right));
  if (!first || !second || !result) return false;
  add_merge({*first, *second, *result, next_rank_++});
  return true;
}

bool Bpe::add_spaced_merge(std::string_view merge) {
  const std::size_t space = merge.find(' ');
  return space != std::string_view::npos &&
         add_merge(merge.substr(0, space), merge.substr(space + 1));
}

std::optional<Token> Bpe::find(std::string_view spelling) const {
  const auto found = vocabulary_.find(spelling);
  return found == vocabulary_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::pair<Token, std::string_view>> Bpe::tokens() const {
  std::vector<std::pair<Token, std::string_view>> tokens;
  tokens.reserve(vocabulary_.size());
  for (const auto& [spelling, token] : vocabulary_) tokens.emplace_back(token, spelling);
  std::ranges::sort(tokens);
  return tokens;
}

std::vector<Bpe::Merge> Bpe::merges() const {
  std::vector<Merge> merges;
  merges.reserve(merges_.size());
  for (const auto& [pair, merge] : merges_) merges.push_back(merge);
  std::ranges::sort(merges, {},
                    [](const Merge& it) { return std::tie(it.rank, it.left, it.right); });
  return merges;
}

const Bpe::Merge* Bpe::find_merge(Token left, Token right) const {
  const auto found = merges_.find(pair_key(left, right));
  return found == merges_.end() ? nullptr : &found->second;
}

bool Bpe::append_bytes(std::string_view character, std::vector<Token>& symbols) const {
  const std::size_t before = symbols.size();
  for (const char byte : character) {
    const auto token = find(fmt::format("<0x{:02X}>", static_cast<unsigned char>(byte)));
    if (!token) {
      symbols.resize(before);
      return false;
    }
    symbols.push_back(*token);
  }
  return true;
}

// With no unknown token, a character outside the vocabulary is dropped, as `tokenizers` does.
std::vector<Token> Bpe::characters_of(std::string_view word) const {
  std::vector<Token> symbols;
  bool after_unknown = false;
  while (!word.empty()) {
    const std::string_view character = word.substr(0, first_character(word).length);
    word.remove_prefix(character.size());
    const bool fuses = std::exchange(after_unknown, false) && options_.fuse_unknown;
    if (const auto token = find(character)) {
      symbols.push_back(*token);
    } else if (!(options_.byte_fallback && append_bytes(character, symbols)) && options_.unknown) {
      if (!fuses) symbols.push_back(*options_.unknown);
      after_unknown = true;
    }
  }
  return symbols;
}

void Bpe::encode(std::string_view word, std::vector<Token>& tokens,
                 const Forbidden& forbidden) const {
  const auto is_allowed = [&](Token token) { return !forbidden || !forbidden(token); };
  if (const auto whole = options_.ignore_merges ? find(word) : std::nullopt;
      whole && is_allowed(*whole)) {
    tokens.push_back(*whole);
    return;
  }
  std::vector<Token> symbols = characters_of(word);
  const std::size_t count = symbols.size();

  // A linked list of the symbols, and a queue of merges by rank and then place, which may be stale.
  struct Links {
    std::size_t previous;
    std::size_t next;
  };
  using Candidate = std::pair<std::uint32_t, std::size_t>;
  std::vector<Links> links(count);
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> queue;
  const auto merge_at = [&](std::size_t left) -> const Merge* {
    if (left >= count || links[left].next == count) return nullptr;
    const Merge* const merge = find_merge(symbols[left], symbols[links[left].next]);
    return merge != nullptr && is_allowed(merge->result) ? merge : nullptr;
  };
  const auto consider = [&](std::size_t left) {
    if (const Merge* merge = merge_at(left)) queue.emplace(merge->rank, left);
  };
  for (std::size_t i = 0; i < count; ++i) {
    links[i] = {i == 0 ? count : i - 1, i + 1};
    consider(i);
  }
  while (!queue.empty()) {
    const auto [rank, left] = queue.top();
    queue.pop();
    const Merge* const merge = merge_at(left);
    if (merge == nullptr || merge->rank != rank) continue;
    const std::size_t right = links[left].next;
    symbols[left] = merge->result;
    symbols[right] = kMergedAway;
    links[left].next = links[right].next;
    if (links[left].next < count) links[links[left].next].previous = left;
    consider(links[left].previous);
    consider(left);
  }
  for (std::size_t i = 0; i < count; i = links[i].next) tokens.push_back(symbols[i]);
}

}  // namespace dtrans::tokenizer
