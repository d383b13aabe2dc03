#include "formats/tokenizer/text_stream.h"

#include <utility>

#include "base/support/utf8.h"

namespace dtrans::tokenizer {

std::string TextStream::push(Token token) {
  std::string_view bytes = pipeline_.bytes_of(token);
  if (!bytes.empty() && std::exchange(drops_space_, false) && bytes[0] == ' ')
    bytes.remove_prefix(1);
  pending_ += bytes;

  std::string text;
  std::string_view rest = pending_;
  while (!rest.empty()) {
    const auto [status, length, code_point] = first_character(rest);
    if (status == Utf8Character::Status::unfinished) break;
    text += status == Utf8Character::Status::whole ? rest.substr(0, length) : kReplacementCharacter;
    rest.remove_prefix(length);
  }
  pending_.erase(0, pending_.size() - rest.size());
  return text;
}

std::string TextStream::finish() {
  return std::string(std::exchange(pending_, {}).empty() ? "" : kReplacementCharacter);
}

}  // namespace dtrans::tokenizer
