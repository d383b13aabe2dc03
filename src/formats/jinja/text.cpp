#include "formats/jinja/text.h"

#include <utf8proc.h>

#include <cstring>
#include <set>

#include "base/support/fail.h"
#include "base/support/utf8.h"

namespace dtrans::jinja {
namespace {

Utf8Character character_at(const Text& text, std::size_t at) {
  return first_character(std::string_view(text.bytes()).substr(at));
}

bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

bool is_white_space(char32_t character) {
  const auto* const it = utf8proc_get_property(static_cast<utf8proc_int32_t>(character));
  return it->category == UTF8PROC_CATEGORY_ZS || it->bidi_class == UTF8PROC_BIDI_CLASS_WS ||
         it->bidi_class == UTF8PROC_BIDI_CLASS_B || it->bidi_class == UTF8PROC_BIDI_CLASS_S;
}

// The first character from `at` on for which `matches` is false.
template <class Predicate>
std::size_t skip_while(const Text& text, std::size_t at, const Predicate& matches) {
  while (at < text.size()) {
    const Utf8Character character = character_at(text, at);
    if (!matches(character.code_point)) break;
    at += character.length;
  }
  return at;
}

void require_short(std::size_t bytes) {
  if (bytes > Text::kLongest)
    fail(ErrorKind::limit, "a text is longer than the limit of {} MiB", Text::kLongest >> 20);
}

void add_piece(Text piece, std::vector<Text>& pieces) {
  constexpr std::size_t kMostPieces = 1 << 20;
  if (pieces.size() == kMostPieces)
    fail(ErrorKind::limit, "a text is split into more than {} pieces", kMostPieces);
  pieces.push_back(std::move(piece));
}

std::vector<Text> split_at_space(const Text& text, std::size_t most) {
  std::vector<Text> pieces;
  for (std::size_t at = skip_while(text, 0, is_white_space); at < text.size();) {
    const std::size_t end =
        pieces.size() == most
            ? text.size()
            : skip_while(text, at, [](char32_t it) { return !is_white_space(it); });
    add_piece(text.part(at, end), pieces);
    at = skip_while(text, end, is_white_space);
  }
  return pieces;
}

}  // namespace

Origin Text::origin(std::size_t start, std::size_t end) const {
  const std::string_view marks = std::string_view(origins_).substr(start, end - start);
  return marks.find(static_cast<char>(Origin::user)) == std::string::npos ? Origin::trusted
                                                                          : Origin::user;
}

void Text::append(std::string_view bytes, Origin origin) {
  require_short(size() + bytes.size());
  bytes_ += bytes;
  origins_.append(bytes.size(), static_cast<char>(origin));
}

void Text::append(const Text& more, std::size_t start, std::size_t end) {
  const std::size_t count = std::min(end, more.size()) - start;
  require_short(size() + count);
  bytes_.append(more.bytes_, start, count);
  origins_.append(more.origins_, start, count);
}

Text Text::part(std::size_t start, std::size_t end) const {
  Text result;
  result.append(*this, start, end);
  return result;
}

std::size_t Text::find(std::string_view needle, std::size_t from) const {
  const void* const found =
      ::memmem(bytes_.data() + from, size() - from, needle.data(), needle.size());
  return found == nullptr ? std::string::npos : static_cast<const char*>(found) - bytes_.data();
}

std::vector<std::size_t> Text::boundaries() const {
  std::vector<std::size_t> starts;
  for (std::size_t at = 0; at < size(); ++at) {
    if (!is_continuation(bytes_[at])) starts.push_back(at);
  }
  starts.push_back(size());
  return starts;
}

Text strip(const Text& text, const Text* characters, Side side) {
  std::set<char32_t> listed;
  if (characters != nullptr) {
    skip_while(*characters, 0, [&](char32_t it) {
      listed.insert(it);
      return true;
    });
  }
  const auto goes = [&](char32_t it) {
    return characters != nullptr ? listed.contains(it) : is_white_space(it);
  };
  const std::size_t start = side == Side::right ? 0 : skip_while(text, 0, goes);
  std::size_t end = text.size();
  while (side != Side::left && end > start) {
    std::size_t last = end - 1;
    while (last > start && is_continuation(text.bytes()[last])) --last;
    if (!goes(character_at(text, last).code_point)) break;
    end = last;
  }
  return text.part(start, end);
}

std::vector<Text> split(const Text& text, const Text* separator, std::size_t most) {
  if (separator == nullptr) return split_at_space(text, most);
  if (separator->empty()) fail(ErrorKind::bad_input, "the separator is empty");
  std::vector<Text> pieces;
  for (std::size_t at = 0;;) {
    const std::size_t end =
        pieces.size() == most ? std::string::npos : text.find(separator->bytes(), at);
    add_piece(text.part(at, end), pieces);
    if (end == std::string::npos) return pieces;
    at = end + separator->size();
  }
}

// An empty `from` is found before every character, and at the end.
Text replace(const Text& text, const Text& from, const Text& to, std::size_t most) {
  Text result;
  std::size_t copied = 0;
  for (std::size_t at = 0; most > 0 && at <= text.size(); --most) {
    const std::size_t found = text.find(from.bytes(), at);
    if (found == std::string::npos) break;
    result.append(text, copied, found);
    result.append(to);
    at = copied = found + from.size();
    if (from.empty()) at += at < text.size() ? character_at(text, at).length : 1;
  }
  result.append(text, copied);
  return result;
}

Text change_case(const Text& text, Case wanted) {
  Text result;
  bool follows_letter = false;
  for (std::size_t at = 0; at < text.size();) {
    const Utf8Character character = character_at(text, at);
    const auto given = static_cast<utf8proc_int32_t>(character.code_point);
    const bool is_upper = wanted == Case::upper || (wanted == Case::capitalised && at == 0) ||
                          (wanted == Case::title && !follows_letter);
    std::string changed;
    append_utf8(changed, is_upper ? utf8proc_toupper(given) : utf8proc_tolower(given));
    result.append(changed, text.origin(at, at + character.length));
    follows_letter = utf8proc_toupper(given) != utf8proc_tolower(given);
    at += character.length;
  }
  return result;
}

}  // namespace dtrans::jinja
