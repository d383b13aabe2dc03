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
    bool byte_fallback =
        false;  ///< Spell an unknown character with the tokens `<0x00>` to `<0xFF>`.
    bool ignore_merges = false;  ///< A word that is itself a token is not merged up to it.
    bool fuse_unknown = false;
    std::optional<Token> unknown = std::nullopt;
  };

  void add_token(std::string_view spelling, Token token);
  /// Earlier merges win. False if either half, or their join, is not a token.
  bool add_merge(std::string_view left, std::string_view right);
  void set_options(const Options& options) { options_ = options; }

  [[nodiscard]] std::optional<Token> find(std::string_view spelling) const;

  /// Appends to `tokens`. Takes O(n log n) time, since a word may be a whole text.
  void encode(std::string_view word, std::vector<Token>& tokens) const;

 private:
  struct Merge {
    std::uint32_t rank;
    Token result;
  };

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
