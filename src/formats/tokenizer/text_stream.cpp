#include "formats/tokenizer/text_stream.h"

#include <utility>

#include "base/support/strings.h"
#include "base/support/utf8.h"

namespace dtrans::tokenizer {

std::string TextStream::push(Token token) {
  if (has_stopped_) return {};
  std::string_view bytes = pipeline_.bytes_of(token);
  if (!bytes.empty() && std::exchange(drops_space_, false) && bytes[0] == ' ')
    bytes.remove_prefix(1);
  pending_ += bytes;

  std::string_view rest = pending_;
  while (!rest.empty()) {
    const auto [status, length, code_point] = first_character(rest);
    if (status == Utf8Character::Status::unfinished) break;
    held_ +=
        status == Utf8Character::Status::whole ? rest.substr(0, length) : kReplacementCharacter;
    rest.remove_prefix(length);
  }
  pending_.erase(0, pending_.size() - rest.size());
  return release();
}

std::string TextStream::release() {
  std::size_t stop = std::string::npos;
  std::size_t doubtful = 0;
  for (const std::string& each : stops_) {
    stop = std::min(stop, held_.find(each));
    doubtful = std::max(doubtful, partial_match(held_, each));
  }
  has_stopped_ = stop != std::string::npos;
  std::string text = held_.substr(0, has_stopped_ ? stop : held_.size() - doubtful);
  held_.erase(0, text.size());
  return text;
}

std::string TextStream::finish() {
  if (has_stopped_) return {};
  if (!std::exchange(pending_, {}).empty()) held_ += kReplacementCharacter;
  return std::exchange(held_, {});
}

}  // namespace dtrans::tokenizer
