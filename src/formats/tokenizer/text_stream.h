// Tokens to text as they come. A token may end inside a character, or inside a stop string.
#pragma once

#include <string>

#include "formats/tokenizer/pipeline.h"

namespace dtrans::tokenizer {

class TextStream {
 public:
  /// A stream that continues earlier text keeps its first space.
  /// The text ends before the first of the `stops` in it.
  TextStream(const Pipeline& pipeline, bool starts_text, std::vector<std::string> stops = {})
      : pipeline_(pipeline),
        drops_space_(starts_text && pipeline.drops_first_space),
        stops_(std::move(stops)) {}

  /// The characters that `token` completes. Bytes that can form none become U+FFFD.
  std::string push(Token token);

  /// What was held back as the possible start of a stop string, then U+FFFD if a character is
  /// unfinished.
  std::string finish();

 private:
  std::string release();

  const Pipeline& pipeline_;
  bool drops_space_;
  std::vector<std::string> stops_;
  std::string pending_;  // Bytes of an unfinished character.
  std::string held_;
  bool has_stopped_ = false;
};

}  // namespace dtrans::tokenizer
