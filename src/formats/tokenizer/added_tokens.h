// Tokens such as <|endoftext|> that are cut out of the text before anything else sees it.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "dtrans/types.h"

namespace dtrans::tokenizer {

struct AddedToken {
  Token token = 0;
  bool single_word = false;  ///< Counts only where no word character touches it.
  bool strips_left = false;  ///< Swallows the white space before it.
  bool strips_right = false;
  bool is_special = false;  ///< Steers the model, rather than standing for text.
};

class AddedTokens {
 public:
  void add(std::string_view content, const AddedToken& token);

  [[nodiscard]] const std::vector<std::pair<std::string, AddedToken>>& all() const { return all_; }

  /// Whether the spelling between two offsets counts as its token, or else stays text.
  using Filter = std::function<bool(const AddedToken& token, std::size_t start, std::size_t end)>;

  /// Reports the added tokens, leftmost and then longest, and the text between them, in order.
  void split(std::string_view text, const Filter& counts,
             const std::function<void(std::string_view)>& on_text,
             const std::function<void(Token)>& on_token) const;

 private:
  struct Node {
    std::map<char, std::size_t> children;
    bool is_token = false;
    AddedToken token;
  };

  /// The node and the length of the longest token that starts `text`; 0 if none does.
  [[nodiscard]] std::pair<std::size_t, std::size_t> longest_at(std::string_view text) const;

  std::vector<Node> trie_{1};
  std::vector<std::pair<std::string, AddedToken>> all_;
};

}  // namespace dtrans::tokenizer
