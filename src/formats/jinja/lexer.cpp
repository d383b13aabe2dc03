#include "formats/jinja/lexer.h"

#include <algorithm>
#include <array>

#include "base/support/fail.h"
#include "base/support/strings.h"
#include "base/support/utf8.h"

namespace dtrans::jinja {
namespace {

constexpr std::string_view kSpace = " \t\n\v\f\r";
constexpr std::string_view kDigits = "0123456789";

class Lexer {
 public:
  Lexer(std::string_view source, std::size_t& line) : source_(source), line_(line) {}

  std::vector<Lexeme> run() {
    while (at_ < source_.size()) {
      read_data(next_tag());
      if (at_ < source_.size()) read_tag();
    }
    add(Kind::end, "");
    return std::move(lexemes_);
  }

 private:
  using Kind = Lexeme::Kind;

  [[nodiscard]] std::string_view rest() const { return source_.substr(at_); }
  [[nodiscard]] char peek(std::size_t at) const { return at < source_.size() ? source_[at] : '\0'; }
  [[nodiscard]] std::size_t after(std::string_view set, std::size_t from) const {
    return std::min(source_.find_first_not_of(set, from), source_.size());
  }

  void add(Kind kind, std::string_view text) {
    lexemes_.push_back({kind, std::string(text), line_});
  }

  std::string_view move_to(std::size_t end) {
    const std::string_view passed = source_.substr(at_, end - at_);
    line_ += std::ranges::count(passed, '\n');
    at_ += passed.size();
    return passed;
  }

  bool take(std::string_view text) {
    const bool is_next = rest().starts_with(text);
    if (is_next) move_to(at_ + text.size());
    return is_next;
  }

  [[nodiscard]] std::size_t next_tag() const {
    for (std::size_t at = at_; at < source_.size(); ++at) {
      const char next = peek(at + 1);
      if (source_[at] == '{' && (next == '{' || next == '%' || next == '#')) return at;
    }
    return source_.size();
  }

  // A tag that starts with a minus removes all the space before it. Otherwise a statement or a
  // comment removes its own indentation, unless it starts with a plus.
  void read_data(std::size_t tag) {
    const bool starts_line = at_ == 0 || source_[at_ - 1] == '\n';
    std::string_view data = move_to(tag);
    const std::size_t without_space = data.find_last_not_of(kSpace) + 1;
    const std::size_t last_line = data.rfind('\n') + 1;
    const bool is_block = tag < source_.size() && peek(tag + 1) != '{';
    if (peek(tag + 2) == '-') {
      data = data.substr(0, without_space);
    } else if (is_block && peek(tag + 2) != '+' && (last_line > 0 || starts_line) &&
               without_space <= last_line) {
      data = data.substr(0, last_line);
    }
    if (!data.empty()) add(Kind::data, data);
  }

  void read_tag() {
    const char kind = move_to(at_ + 2)[1];
    if (!take("-")) take("+");
    if (kind == '#') {
      const std::size_t end = source_.find("#}", at_);
      if (end == std::string_view::npos) fail(ErrorKind::bad_input, "a comment is not closed");
      const bool has_sign = end > at_ && (peek(end - 1) == '-' || peek(end - 1) == '+');
      move_to(has_sign ? end - 1 : end);
      take_close("#}");
    } else if (kind == '%' && take_whole_statement("raw")) {
      read_raw();
    } else {
      add(kind == '%' ? Kind::statement : Kind::output, "");
      read_expression(kind == '%' ? "%}" : "}}");
    }
  }

  // A minus removes all the space after a tag. A statement or a comment takes one newline.
  bool take_close(const std::string& close) {
    if (take("-" + close)) {
      move_to(after(kSpace, at_));
      return true;
    }
    if (close != "}}" && take("+" + close)) return true;
    if (!take(close)) return false;
    if (close != "}}") take("\n");
    return true;
  }

  // Where the statement closes, if from `start` on it has only this word.
  [[nodiscard]] std::size_t close_after(std::string_view word, std::size_t start) const {
    start = after(kSpace, start);
    if (!source_.substr(start).starts_with(word)) return std::string_view::npos;
    const std::size_t close = after(kSpace, start + word.size());
    const std::string_view tail = source_.substr(close);
    return tail.starts_with("%}") || tail.starts_with("-%}") ? close : std::string_view::npos;
  }

  bool take_whole_statement(std::string_view word) {
    const std::size_t close = close_after(word, at_);
    if (close == std::string_view::npos) return false;
    move_to(close);
    return word == "raw" && take("%}") ? true : take_close("%}");
  }

  void read_raw() {
    for (std::size_t tag = at_; (tag = source_.find("{%", tag)) != std::string_view::npos; ++tag) {
      const std::size_t word = tag + (peek(tag + 2) == '-' ? 3 : 2);
      if (close_after("endraw", word) == std::string_view::npos) continue;
      read_data(tag);
      move_to(word);
      take_whole_statement("endraw");
      return;
    }
    fail(ErrorKind::bad_input, "a raw block is not closed");
  }

  // Within a mapping's braces, "}}" closes nothing.
  void read_expression(const std::string& close) {
    for (int braces = 0;;) {
      move_to(after(kSpace, at_));
      if (braces <= 0 && take_close(close)) break;
      if (at_ == source_.size()) fail(ErrorKind::bad_input, "a tag is not closed");
      const char first = source_[at_];
      if (first == '{') ++braces;
      if (first == '}') --braces;
      if (first == '\'' || first == '"') {
        read_string();
      } else if (is_digit(at_)) {
        read_number();
      } else if (is_in_name(at_)) {
        std::size_t end = at_;
        while (is_in_name(end)) ++end;
        add(Kind::name, move_to(end));
      } else {
        read_symbol();
      }
    }
    add(Kind::close, close);
  }

  [[nodiscard]] bool is_digit(std::size_t at) const { return peek(at) >= '0' && peek(at) <= '9'; }
  [[nodiscard]] bool is_in_name(std::size_t at) const {
    return at < source_.size() && is_made_of_letters_and(source_.substr(at, 1), "_");
  }

  // In `row.0.1`, the digits are indices.
  void read_number() {
    std::size_t end = after(kDigits, at_);
    if (peek(at_ - 1) != '.' && peek(end) == '.' && is_digit(end + 1))
      end = after(kDigits, end + 1);
    const std::size_t exponent = end + (peek(end + 1) == '-' || peek(end + 1) == '+' ? 2 : 1);
    if ((peek(end) == 'e' || peek(end) == 'E') && is_digit(exponent))
      end = after(kDigits, exponent);
    add(Kind::number, move_to(end));
  }

  void read_symbol() {
    constexpr std::array<std::string_view, 6> kPairs = {"==", "!=", "<=", ">=", "//", "**"};
    const bool is_pair = std::ranges::count(kPairs, rest().substr(0, 2)) > 0;
    add(Kind::symbol, move_to(at_ + (is_pair ? 2 : first_character(rest()).length)));
  }

  void read_string() {
    const std::string_view mark = move_to(at_ + 1);
    std::string text;
    while (!take(mark)) {
      if (at_ == source_.size()) fail(ErrorKind::bad_input, "a string is not closed");
      if (take("\\")) {
        read_escape(text);
      } else {
        text += move_to(at_ + 1);
      }
    }
    add(Kind::string, text);
  }

  void read_escape(std::string& text) {
    constexpr std::string_view kLetters = "ntrabfv\\'\"";
    constexpr std::string_view kMeanings = "\n\t\r\a\b\f\v\\'\"";
    const char letter = peek(at_);
    if (const std::size_t known = kLetters.find(letter); known != std::string_view::npos) {
      text += kMeanings[known];
      move_to(at_ + 1);
    } else if (letter == 'x' || letter == 'u' || letter == 'U') {
      const std::size_t length = letter == 'x' ? 2 : (letter == 'u' ? 4 : 8);
      const std::string_view digits = move_to(at_ + 1 + length).substr(1);
      std::uint32_t code = 0;
      const char* const end = std::from_chars(digits.begin(), digits.end(), code, 16).ptr;
      const bool is_character = code < 0xD800 || (code > 0xDFFF && code <= 0x10FFFF);
      if (digits.size() != length || end != digits.end() || !is_character)
        fail(ErrorKind::bad_input, "a string has an escape that is no character");
      append_utf8(text, code);
    } else if (!take("\n")) {
      text += '\\';
    }
  }

  std::string_view source_;
  std::size_t& line_;
  std::size_t at_ = 0;
  std::vector<Lexeme> lexemes_;
};

}  // namespace

std::vector<Lexeme> tokenize(std::string_view source, std::size_t& line) {
  std::string text = replace_all(replace_all(source, "\r\n", "\n"), "\r", "\n");
  if (text.ends_with('\n')) text.pop_back();
  return Lexer(text, line).run();
}

}  // namespace dtrans::jinja
