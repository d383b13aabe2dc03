// Tokens to text as they come. A token may end inside a character.
#pragma once

#include <string>

#include "formats/tokenizer/pipeline.h"

namespace dtrans::tokenizer {

class TextStream {
 public:
  /// A stream that continues earlier text keeps its first space.
  TextStream(const Pipeline& pipeline, bool starts_text)
      : pipeline_(pipeline), drops_space_(starts_text && pipeline.drops_first_space) {}

  /// The characters that `token` completes. Bytes that can form none become U+FFFD.
  std::string push(Token token);

  /// U+FFFD if a character is unfinished.
  std::string finish();

 private:
  const Pipeline& pipeline_;
  bool drops_space_;
  std::string pending_;
};

}  // namespace dtrans::tokenizer
