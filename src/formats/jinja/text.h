// A template's string. Each byte remembers whether a user wrote it, through every operation, so
// that the tokenizer can later refuse to make a special token of it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dtrans::jinja {

enum class Origin : char { trusted, user };

/// Always UTF-8. Offsets are in bytes.
class Text {
 public:
  static constexpr std::size_t kLongest = std::size_t{16} << 20;

  Text() = default;
  explicit Text(std::string_view bytes, Origin origin = Origin::trusted) { append(bytes, origin); }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  [[nodiscard]] bool empty() const { return bytes_.empty(); }

  /// `user` if any of these bytes is.
  [[nodiscard]] Origin origin(std::size_t start = 0, std::size_t end = std::string::npos) const;

  /// These throw rather than pass kLongest.
  void append(std::string_view bytes, Origin origin = Origin::trusted);
  void append(const Text& more, std::size_t start = 0, std::size_t end = std::string::npos);

  [[nodiscard]] Text part(std::size_t start, std::size_t end = std::string::npos) const;

  /// Takes linear time, whatever the needle.
  [[nodiscard]] std::size_t find(std::string_view needle, std::size_t from = 0) const;

  /// Where each character starts, and then the size.
  [[nodiscard]] std::vector<std::size_t> boundaries() const;

 private:
  std::string bytes_;
  std::string origins_;  // An Origin for each byte.
};

// These behave as Python's string methods do.
enum class Side { left, right, both };
/// Strips `characters`, or white space if that is null.
Text strip(const Text& text, const Text* characters = nullptr, Side side = Side::both);
/// Splits at `separator`, or at runs of white space if that is null, at most `most` times.
std::vector<Text> split(const Text& text, const Text* separator, std::size_t most);
Text replace(const Text& text, const Text& from, const Text& to, std::size_t most);

enum class Case { lower, upper, capitalised, title };
Text change_case(const Text& text, Case wanted);

}  // namespace dtrans::jinja
