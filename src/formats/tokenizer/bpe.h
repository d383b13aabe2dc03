// Byte-pair encoding of one word.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "dtrans/types.h"

namespace dtrans::tokenizer {

class Bpe {
 public:
  struct Options {
    /// Spell an unknown character with the tokens `<0x00>` to `<0xFF>`.
    bool byte_fallback = false;
    bool ignore_merges = false;  ///< A word that is itself a token is not merged up to it.
    bool fuse_unknown = false;
    std::optional<Token> unknown = std::nullopt;
  };

  struct Merge {
    Token left;
    Token right;
    Token result;
    std::uint32_t rank;  ///< The lowest wins, and then the leftmost.
  };

  void reserve(std::size_t tokens);
  void add_token(std::string_view spelling, Token token);
  void add_merge(const Merge& merge);
  /// Earlier merges win. False if either half, or their join, is not a token.
  bool add_merge(std::string_view left, std::string_view right);
  /// The same, from two tokens with a space between them.
  bool add_spaced_merge(std::string_view merge);
  void set_options(const Options& options) { options_ = options; }

  [[nodiscard]] std::optional<Token> find(std::string_view spelling) const;

  /// All that was added, in an order that is the same on every machine.
  [[nodiscard]] std::vector<std::pair<Token, std::string_view>> tokens() const;
  [[nodiscard]] std::vector<Merge> merges() const;
  [[nodiscard]] const Options& options() const { return options_; }

  using Forbidden = std::function<bool(Token)>;

  /// Appends to `tokens`. Takes O(n log n) time, since a word may be a whole text. No merge makes a
  /// token that is `forbidden`.
  void encode(std::string_view word, std::vector<Token>& tokens,
              const Forbidden& forbidden = nullptr) const;

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  [[nodiscard]] const Merge* find_merge(Token left, Token right) const;
  [[nodiscard]] std::vector<Token> characters_of(std::string_view word) const;
  bool append_bytes(std::string_view character, std::vector<Token>& symbols) const;

  Options options_;
  std::unordered_map<std::string, Token, Hash, std::equal_to<>> vocabulary_;
  std::unordered_map<std::uint64_t, Merge> merges_;
  std::uint32_t next_rank_ = 0;
};

}  // namespace dtrans::tokenizer
