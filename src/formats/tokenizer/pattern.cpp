#include "formats/tokenizer/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/support/fail.h"
#include "base/support/utf8.h"
#include "formats/tokenizer/newer_unicode.h"

namespace dtrans::tokenizer {
namespace {

std::string message_of(int code) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(code, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

// Swaps each character that PCRE2 would put in another class than `tokenizers` does for an old
// one of the right class and the same length, so that offsets hold for the original.
std::string with_stand_ins(std::string_view text) {
  std::string result(text);
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (static_cast<unsigned char>(text[at]) < 0xE0) continue;
    const char32_t code_point = first_character(text.substr(at)).code_point;
    const auto* range =
        std::partition_point(kStandIns.begin(), kStandIns.end(),
                             [&](const StandIn& candidate) { return candidate.last < code_point; });
    if (range == kStandIns.end() || range->first > code_point) continue;
    std::string stand_in;
    append_utf8(stand_in, range->stand_in);
    result.replace(at, stand_in.size(), stand_in);
  }
  return result;
}

}  // namespace

Pattern Pattern::regex(std::string_view expression) { return {expression, false}; }
Pattern Pattern::literal(std::string_view text) { return {text, true}; }

Pattern::Pattern(std::string_view source, bool is_literal) : is_literal_(is_literal) {
  const std::uint32_t options =
      PCRE2_UTF |
      (is_literal ? PCRE2_LITERAL : PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C);
  int error = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* const code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(),
                                         options, &error, &offset, nullptr);
  if (code == nullptr) {
    fail(ErrorKind::unsupported, "the tokenizer's pattern {} does not compile: {}", quote(source),
         message_of(error));
  }
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);  // Without it, matching is only slower.
  code_.reset(code, pcre2_code_free);
}

std::vector<Match> Pattern::find_all(std::string_view text) const {
  const std::string subject = is_literal_ ? std::string(text) : with_stand_ins(text);
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> data(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const std::unique_ptr<pcre2_match_context, decltype(&pcre2_match_context_free)> limits(
      pcre2_match_context_create(nullptr), pcre2_match_context_free);
  if (!data || !limits) throw std::bad_alloc();
  // Beyond PCRE2's default, since Llama 3's and Qwen's patterns back out of a whole run of spaces.
  const std::size_t steps = 10'000'000 + 8 * subject.size();
  pcre2_set_match_limit(limits.get(),
                        static_cast<std::uint32_t>(std::min<std::size_t>(steps, UINT32_MAX)));

  std::vector<Match> matches;
  for (std::size_t at = 0; at < subject.size(); at = matches.back().end) {
    const int found = pcre2_match(static_cast<const pcre2_code*>(code_.get()),
                                  reinterpret_cast<PCRE2_SPTR>(subject.data()), subject.size(), at,
                                  PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, data.get(), limits.get());
    if (found == PCRE2_ERROR_NOMATCH) break;
    if (found < 0) {
      fail(ErrorKind::limit, "the tokenizer's pattern gave up on this text: {}", message_of(found));
    }
    const PCRE2_SIZE* const span = pcre2_get_ovector_pointer(data.get());
    matches.push_back({span[0], span[1]});
  }
  return matches;
}

}  // namespace dtrans::tokenizer
