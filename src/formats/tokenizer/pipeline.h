// A whole tokenizer: added tokens, normalizer, pre-tokenizer, BPE, and the way back.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/tokenizer/added_tokens.h"
#include "formats/tokenizer/bpe.h"
#include "formats/tokenizer/normalizer.h"
#include "formats/tokenizer/pre_tokenizer.h"

namespace dtrans::tokenizer {

inline constexpr std::size_t kLargestId = (1 << 21) - 1;

struct Pipeline {
  AddedTokens added_before_normalizing;
  std::vector<Rewrite> normalizer;
  AddedTokens added_after_normalizing;
  Splitter pre_tokenizer;
  Bpe bpe;
  std::string stages;  ///< The JSON that the normalizer and the pre-tokenizer were made from.

  /// What goes around a sequence's tokens.
  std::vector<Token> prefix;
  std::vector<Token> suffix;

  std::vector<std::string> token_bytes;
  bool drops_first_space = false;

  /// From the `normalizer` and the `pre_tokenizer` of a tokenizer.json.
  void set_stages(const Json& root);
  void set_bytes(Token token, std::string bytes);

  /// Without the prefix and the suffix. Throws unless `text` is UTF-8.
  [[nodiscard]] std::vector<Token> encode(std::string_view text,
                                          Specials specials = Specials::as_tokens,
                                          bool starts_text = true) const;

  /// The added token that is spelt so.
  [[nodiscard]] std::optional<Token> find_added(std::string_view spelling) const;

  /// Empty for an id that the tokenizer lacks: a model's vocabulary may be padded.
  [[nodiscard]] std::string_view bytes_of(Token token) const;
};

}  // namespace dtrans::tokenizer
