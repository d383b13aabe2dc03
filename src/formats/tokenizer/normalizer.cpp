#include "formats/tokenizer/normalizer.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "base/support/utf8.h"
#include "formats/tokenizer/steps.h"

namespace dtrans::tokenizer {
namespace {

using CodePoints = std::vector<utf8proc_int32_t>;

CodePoints decomposed(std::string_view text, utf8proc_option_t options) {
  CodePoints points;
  std::array<utf8proc_int32_t, 32> parts{};  // U+FDFA has the most, 18.
  while (!text.empty()) {
    const Utf8Character character = first_character(text);
    const utf8proc_ssize_t count =
        utf8proc_decompose_char(static_cast<utf8proc_int32_t>(character.code_point), parts.data(),
                                parts.size(), options, nullptr);
    points.insert(points.end(), parts.begin(),
                  parts.begin() + std::clamp<utf8proc_ssize_t>(count, 0, parts.size()));
    text.remove_prefix(character.length);
  }
  return points;
}

// utf8proc_map does this too, but takes the square of a run's length.
void order_marks(CodePoints& points) {
  const auto class_of = [](utf8proc_int32_t point) {
    return utf8proc_get_property(point)->combining_class;
  };
  std::vector<std::tuple<int, std::size_t, utf8proc_int32_t>> run;
  for (auto next = points.begin(); next != points.end();) {
    const auto first = next;
    run.clear();
    do {
      run.emplace_back(class_of(*next), run.size(), *next);
    } while (++next != points.end() && class_of(*next) != 0);
    std::ranges::sort(run);
    std::ranges::transform(run, first, [](const auto& each) { return std::get<2>(each); });
  }
}

Rewrite unicode_form(int form) {
  return
      [options = static_cast<utf8proc_option_t>(form | UTF8PROC_STABLE)](const std::string& text) {
        CodePoints points = decomposed(text, options);
        order_marks(points);
        points.resize(utf8proc_normalize_utf32(points.data(), std::ssize(points), options));
        std::string normal;
        for (const utf8proc_int32_t point : points) append_utf8(normal, point);
        return normal;
      };
}

Rewrite read_rewrite(const Json& step) {
  const std::string type = step["type"].string();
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
  for (const Json& step : steps_of(normalizer, "normalizers"))
    rewrites.push_back(read_rewrite(step));
  return rewrites;
}

std::string rewritten(const std::vector<Rewrite>& rewrites, std::string text) {
  for (const Rewrite& rewrite : rewrites) text = rewrite(std::move(text));
  return text;
}

}  // namespace dtrans::tokenizer
