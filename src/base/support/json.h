// Reading other people's JSON. Each error names the file and the key.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace dtrans {

/// A value in a parsed document, which it keeps alive. A missing key reads as null.
class Json {
 public:
  /// Refuses nesting deeper than 64, and a key repeated in the outermost object.
  static Json parse(std::string_view text, const std::filesystem::path& file);
  /// Python writes NaN, Infinity and -Infinity, which are not JSON. This reads each as a list that
  /// holds its name, so that only a key which is asked for is an error. So does `read`.
  static Json parse_allowing_nan(std::string_view text, const std::filesystem::path& file);
  static Json read(const std::filesystem::path& file);

  [[nodiscard]] Json operator[](std::string_view key) const;
  /// Tells a key that is null from one that is missing.
  [[nodiscard]] bool has(std::string_view key) const;

  [[nodiscard]] bool is_null() const;
  [[nodiscard]] bool is_string() const;
  [[nodiscard]] bool is_boolean() const;
  [[nodiscard]] bool is_array() const;
  [[nodiscard]] bool is_object() const;

  [[nodiscard]] const std::string& string() const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] double number(double least, double most) const;
  [[nodiscard]] std::uint64_t whole(std::uint64_t least, std::uint64_t most) const;

  [[nodiscard]] std::string string_or(std::string_view fallback) const;
  [[nodiscard]] bool boolean_or(bool fallback) const;
  [[nodiscard]] double number_or(double fallback, double least, double most) const;
  [[nodiscard]] std::uint64_t whole_or(std::uint64_t fallback, std::uint64_t least,
                                       std::uint64_t most) const;

  /// An array's elements, and an object's members. Null has none of either.
  [[nodiscard]] std::vector<Json> elements() const;
  [[nodiscard]] std::vector<std::pair<std::string_view, Json>> members() const;

  /// As JSON; a missing key is `null`.
  [[nodiscard]] std::string text() const;

  /// Throws "'FILE': KEY `problem`".
  [[noreturn]] void reject(std::string_view problem) const;
  /// Throws that this key's value asks for a feature we lack, and lists what is `supported`.
  [[noreturn]] void unsupported(std::string_view supported) const;

 private:
  struct Document;
  Json(std::shared_ptr<const Document> document, const nlohmann::json* value,
       std::string missing_path = {}, const nlohmann::json* parent = nullptr);

  // Found by searching the document, so that only an error pays for it.
  [[nodiscard]] std::string path() const;
  [[nodiscard]] std::string shown() const;
  [[noreturn]] void reject_type(std::string_view wanted) const;

  std::shared_ptr<const Document> document_;
  const nlohmann::json* value_;  // Null if the key is missing; then these two say where from.
  std::string missing_path_;
  const nlohmann::json* parent_;
};

/// What `Json::parse_allowing_nan` parses.
std::string with_non_finite_wrapped(std::string_view text);

/// The value of an outermost key, as JSON, if that is a string or a number and comes before the
/// first mistake in `text`. Otherwise `null`.
std::string salvage_json(std::string_view text, std::string_view key);

/// In quotes. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

}  // namespace dtrans
