// Regular expressions that match as they do in the `tokenizers` package.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

namespace dtrans::tokenizer {

struct Match {
  std::size_t start;
  std::size_t end;
};

/// Safe from several threads.
class Pattern {
 public:
  static Pattern regex(std::string_view expression);
  static Pattern literal(std::string_view text);

  /// The matches that are not empty, left to right. `text` must be UTF-8.
  [[nodiscard]] std::vector<Match> find_all(std::string_view text) const;

 private:
  Pattern(std::string_view source, bool is_literal);

  std::shared_ptr<void> code_;
  bool is_literal_;
};

}  // namespace dtrans::tokenizer
