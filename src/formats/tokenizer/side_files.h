// What tokenizer_config.json, special_tokens_map.json and added_tokens.json say, by the rules of
// transformers 5.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/support/folder.h"
#include "formats/tokenizer/pipeline.h"

namespace dtrans::tokenizer {

/// transformers' class, which has defaults of its own. `plain` takes the main file as it stands.
enum class TokenizerClass { plain, gpt2, qwen2, llama };

struct SideFiles {
  Json config;                                         ///< tokenizer_config.json.
  std::optional<TokenizerClass> tokenizer_class = {};  ///< Nothing if no file names or implies one.

  std::vector<ListedToken> added = {};  ///< In the order of their ids.
  bool overrides_added = false;         ///< Their flags count over those in tokenizer.json.

  /// Special tokens by keys such as "eos_token". One that is set to null has no content.
  std::map<std::string, ListedToken> named = {};
  std::vector<ListedToken> extra = {};  ///< Special, but with no role.

  /// Nothing if the folder has none of the three.
  static std::optional<SideFiles> read(Folder& folder);

  /// Gives each role that the files leave out the token that `chosen` has for it.
  void add_defaults(TokenizerClass chosen);

  /// The special tokens, in the order in which the new ones get their ids.
  [[nodiscard]] std::vector<ListedToken> special_tokens() const;
};

}  // namespace dtrans::tokenizer
