// Small steps on text. None depends on the locale.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace dtrans {

/// Changes ASCII letters only.
std::string lower_case(std::string text);

std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

/// How many of the last bytes of `text` could be the start of `marker`, short of all of it.
std::size_t partial_match(std::string_view text, std::string_view marker);

/// Whether it has only ASCII letters, digits and `marks`.
bool is_made_of_letters_and(std::string_view text, std::string_view marks);

/// The number that starts `text`, which then loses it.
template <class Number>
std::optional<Number> take_number(std::string_view& text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc()) return std::nullopt;
  text = {end, text.end()};
  return number;
}

template <class Number>
std::optional<Number> leading_number(std::string_view text) {
  return take_number<Number>(text);
}

/// Null unless all of `text` is one.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  const std::optional<Number> number = take_number<Number>(text);
  return text.empty() ? number : std::nullopt;
}

}  // namespace dtrans
