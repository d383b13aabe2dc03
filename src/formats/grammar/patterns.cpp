#include "formats/grammar/patterns.h"

#include <fmt/format.h>

#include <vector>

#include "base/support/fail.h"
#include "base/support/utf8.h"

namespace dtrans::grammar {
namespace {

// Takes a pattern's characters in order.
class RegexRewriter {
 public:
  void add(const Utf8Character& next, char byte) {
    const char symbol = is_escaped_ || is_in_class_ ? '\0' : byte;
    if (next.code_point > '~') {
      text_ += fmt::format("{}u{{{:x}}}", is_escaped_ ? "" : "\\", std::uint32_t{next.code_point});
    } else if (symbol == '?' && last_symbol_ != '(') {
      // After a quantifier it means "lazy", which changes no match.
      if (std::string_view("*+?}").find(last_symbol_) == std::string_view::npos) text_ += "{0,1}";
    } else if (symbol == '}' && last_symbol_ == ',' && !counted_group_.empty()) {
      text_.back() = '}';
      text_ += counted_group_ + '*';
    } else {
      note_group(symbol);
      text_ += byte;
    }
    if (!is_escaped_ && (byte == '[' || byte == ']')) is_in_class_ = byte == '[';
    is_escaped_ = !is_escaped_ && byte == '\\';
    last_symbol_ = symbol;
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void note_group(char symbol) {
    if (symbol == '(') open_groups_.push_back(text_.size());
    if (symbol == ')' && !open_groups_.empty()) {
      last_group_ = open_groups_.back();
      open_groups_.pop_back();
    }
    if (symbol == '{') counted_group_ = last_symbol_ == ')' ? text_.substr(last_group_) : "";
  }

  std::string text_;
  bool is_escaped_ = false;
  bool is_in_class_ = false;
  char last_symbol_ = 0;                  // 0 if it was escaped, or in a class.
  std::vector<std::size_t> open_groups_;  // Where each starts in `text_`.
  std::size_t last_group_ = 0;
  std::string counted_group_;  // What the latest `{` follows, if that is a group.
};

}  // namespace

std::string rewrite_regex(std::string_view pattern) {
  constexpr std::size_t kLongest = 64 << 10;
  RegexRewriter result;
  for (std::string_view rest = pattern; !rest.empty();) {
    const Utf8Character next = first_character(rest);
    result.add(next, rest[0]);
    rest.remove_prefix(next.length);
    if (result.text().size() > kLongest)
      fail(ErrorKind::limit, "the pattern {} is too large", quote(pattern));
  }
  return result.text();
}

std::string pattern_for(std::string_view format) {
  const std::string fourth = "(0[48]|[2468][048]|[13579][26])";
  const std::string year = "([1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])";
  const std::string day =
      "((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)";
  const std::string date =
      "(" + year + "-" + day + "|([0-9]{2}" + fourth + "|" + fourth + "00)-02-29)";
  const std::string minute = "([01][0-9]|2[0-3]):[0-5][0-9]";
  const std::string time = minute + ":[0-5][0-9](\\.[0-9]+)?(Z|[+-]" + minute + ")";
  if (format == "date") return "^" + date + "$";
  if (format == "time") return "^" + time + "$";
  return format == "date-time" ? "^" + date + "T" + time + "$" : "";
}

}  // namespace dtrans::grammar
