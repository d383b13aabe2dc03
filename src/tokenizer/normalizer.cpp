#include "tokenizer/normalizer.h"

#include <utf8proc.h>

#include <cstdlib>
#include <memory>

#include "support/fail.h"
#include "tokenizer/steps.h"

namespace dtrans::tokenizer {
namespace {

Rewrite unicode_form(int options) {
  return [options](const std::string& text) {
    utf8proc_uint8_t* normal = nullptr;
    const utf8proc_ssize_t length =
        utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                     static_cast<utf8proc_ssize_t>(text.size()), &normal,
                     static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE));
    const std::unique_ptr<void, decltype(&std::free)> owner(normal, std::free);
    if (length < 0)
      fail(ErrorKind::limit, "cannot normalise the text: {}", utf8proc_errmsg(length));
    return std::string(reinterpret_cast<const char*>(normal), static_cast<std::size_t>(length));
  };
}

Rewrite read_step(const Json& step) {
  const std::string& type = step["type"].string();
  if (type == "NFC") return unicode_form(UTF8PROC_COMPOSE);
  if (type == "NFD") return unicode_form(UTF8PROC_DECOMPOSE);
  if (type == "NFKC") return unicode_form(UTF8PROC_COMPOSE | UTF8PROC_COMPAT);
  if (type == "NFKD") return unicode_form(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT);
  if (type == "Replace") return read_replace(step);
  if (type == "Prepend") {
    return [prefix = step["prepend"].string()](const std::string& text) {
      return text.empty() ? text : prefix + text;
    };
  }
  step["type"].unsupported("the normalizers NFC, NFD, NFKC, NFKD, Prepend and Replace");
}

}  // namespace

Rewrite read_replace(const Json& step) {
  return [pattern = read_pattern(step["pattern"]),
          content = step["content"].string()](const std::string& text) {
    std::string result;
    std::size_t copied = 0;
    for (const auto [start, end] : pattern.find_all(text)) {
      result.append(text, copied, start - copied).append(content);
      copied = end;
    }
    return result.append(text, copied);
  };
}

std::vector<Rewrite> read_normalizer(const Json& normalizer) {
  std::vector<Rewrite> rewrites;
  for (const Json& step : steps_of(normalizer, "normalizers")) rewrites.push_back(read_step(step));
  return rewrites;
}

std::string rewritten(const std::vector<Rewrite>& rewrites, std::string text) {
  for (const Rewrite& rewrite : rewrites) text = rewrite(std::move(text));
  return text;
}

}  // namespace dtrans::tokenizer
