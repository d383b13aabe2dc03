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

/// An added token as the files list it.
struct ListedToken {
  std::string content;
  AddedToken added = {};
  bool is_normalized = false;  ///< It is looked for after the normalizer has run.
};

/// `flags` has the keys of a tokenizer.json's `added_tokens`.
ListedToken read_listed_token(std::string content, Token token, const Json& flags);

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
  bool splits_specials = false;  ///< In a prompt, a special token's spelling is plain text.

  /// What the files beside the tokenizer call BOS and EOS. They are saved as the model's.
  std::optional<Token> bos;
  std::optional<Token> eos;
  bool has_default_specials = false;  ///< The files name neither, so both are its class's.

  /// From the `normalizer` and the `pre_tokenizer` of a tokenizer.json.
  void set_stages(const Json& root);
  void set_bytes(Token token, std::string bytes);
  /// Call this after `set_stages`.
  void add(const ListedToken& listed);

  /// Encodes without the prefix and the suffix. Throws unless `text` is UTF-8. An added token's
  /// spelling stays text unless it `counts`; but some vocabularies also have merges that lead to
  /// it.
  [[nodiscard]] std::vector<Token> encode(std::string_view text,
                                          const std::function<bool(const AddedToken&)>& counts,
                                          bool starts_text = true,
                                          const Bpe::Forbidden& forbidden = nullptr) const;

  /// A user's text: special tokens count in it, unless `splits_specials`.
  [[nodiscard]] std::vector<Token> encode(std::string_view text) const;

  /// The added token that is spelt so.
  [[nodiscard]] std::optional<Token> find_added(std::string_view spelling) const;

  /// Empty for an id that the tokenizer lacks: a model's vocabulary may be padded.
  [[nodiscard]] std::string_view bytes_of(Token token) const;
};

}  // namespace dtrans::tokenizer
