// Typed, checked values from TOML. Each error names the file and the key.
#pragma once

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>
#include <sstream>

#include "base/support/fail.h"
#include "base/support/file.h"
#include "base/support/strings.h"
#include "base/support/utf8.h"
#include "dtrans/estimate.h"

namespace dtrans::backend {

inline toml::table parse_toml(std::string_view text, const std::filesystem::path& file) {
  constexpr std::size_t kLargestFile = 16 << 10;
  if (text.size() > kLargestFile) {
    fail(ErrorKind::limit, "{} is larger than {} KiB, so it is not a hardware file",
         quote_path(file), kLargestFile >> 10);
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    fail(ErrorKind::bad_input, "{} is not TOML: line {}: {}", quote_path(file),
         error.source().begin.line, error.description());
  }
}

/// Reads keys such as "core.lanes", and remembers them so as to find those that nothing reads.
class Keys {
 public:
  Keys(std::string_view text, const std::filesystem::path& file)
      : table_(parse_toml(text, file)), file_(file) {}

  template <class... Args>
  [[noreturn]] void reject(std::string_view key, fmt::format_string<Args...> problem,
                           Args&&... args) const {
    fail(ErrorKind::bad_input, "{}: {} {}", quote_path(file_), key,
         fmt::format(problem, std::forward<Args>(args)...));
  }

  double number(const std::string& key, double least, double most) {
    const auto value = find(key).value<double>();
    if (!value || !(*value >= least && *value <= most))
      reject(key, "must be a number from {} to {}, not {}", least, most, shown(key));
    return *value;
  }

  std::size_t multiple(const std::string& key, std::size_t step, std::size_t most) {
    const std::size_t value = whole(key);
    if (value < step || value > most || value % step != 0) {
      reject(key, "must be a {} from {} to {}, not {}",
             step == 1 ? "whole number" : fmt::format("multiple of {}", step), step, most,
             shown(key));
    }
    return value;
  }

  /// In these two, `because` names the keys that the range follows from.
  std::size_t between(const std::string& key, std::size_t least, std::size_t most,
                      std::string_view because) {
    const std::size_t value = whole(key);
    if (value < least || value > most)
      reject(key, "must be a whole number from {} to {} for this {}, not {}", least, most, because,
             shown(key));
    return value;
  }

  std::size_t power_of_two(const std::string& key, std::size_t least, std::size_t most,
                           std::string_view because = {}) {
    const std::size_t value = whole(key);
    if (value < least || value > most || !std::has_single_bit(value)) {
      reject(key, "must be a power of two from {} to {}{}{}, not {}", least, most,
             because.empty() ? "" : " for this ", because, shown(key));
    }
    return value;
  }

  std::size_t count(const std::string& key, std::size_t most) {
    const double value = number(key, 0, static_cast<double>(most));
    if (value != std::floor(value)) reject(key, "must be a whole number, not {}", shown(key));
    return static_cast<std::size_t>(value);
  }

  /// A table of `low`, `high` and `source`.
  Range range(const std::string& key) {
    constexpr double kMost = 1e6;
    const toml::table* const table = find(key).as_table();
    if (table == nullptr || table->size() != 3 || !(*table)["source"].is_string())
      reject(key, R"(must be a table such as {{ low = 1, high = 2, source = "a paper" }})");
    const double low = number(key + ".low", 0, kMost);
    return {low, number(key + ".high", low, kMost)};
  }

  double sourced(const std::string& key, double least, double most = 1e6) {
    const toml::table* const table = find(key).as_table();
    if (table == nullptr || table->size() != 2 || !(*table)["source"].is_string())
      reject(key, R"(must be a table such as {{ value = 1, source = "a measurement" }})");
    return number(key + ".value", least, most);
  }

  /// Reads the five counts of FPGA resources in this table.
  Resources resources(const std::string& table) {
    constexpr std::size_t kMost = 1 << 28;
    read_.insert(table);
    const std::string prefix = table + ".";
    return {count(prefix + "lut", kMost), count(prefix + "ff", kMost), count(prefix + "dsp", kMost),
            count(prefix + "bram", kMost), count(prefix + "uram", kMost)};
  }

  /// Returns the index of the key's value in `names`.
  std::size_t choice(const std::string& key, std::initializer_list<std::string_view> names) {
    const std::string value = find(key).value_or(std::string());
    const auto* const found = std::ranges::find(names, value);
    if (found == names.end()) {
      reject(key, R"(must be "{}" or "{}", not {})",
             fmt::join(names.begin(), names.end() - 1, R"(", ")"), *(names.end() - 1), shown(key));
    }
    return found - names.begin();
  }

  /// These go into scripts, so they hold nothing that a shell, make or Tcl would act on.
  std::string identifier(const std::string& key) {
    std::string value = find(key).value_or(std::string());
    if (value.empty() || value.starts_with('-') || !is_made_of_letters_and(value, "_.-"))
      reject(key, "must be a name of letters, digits, '_', '.' and '-', not {}", shown(key));
    return value;
  }

  void identifiers(const std::string& key, std::size_t most) {
    const toml::array* const list = find(key).as_array();
    if (list == nullptr || list->size() > most)
      reject(key, "must be a list of at most {} names, not {}", most, shown(key));
    for (std::size_t i = 0; i < list->size(); ++i) identifier(fmt::format("{}[{}]", key, i));
  }

  /// Accepts a table that is passed on to another program, which checks its keys.
  void any_table(const std::string& key) {
    if (!find(key).is_table()) reject(key, "must be a table, not {}", shown(key));
  }

  /// Which of a key's two spellings the file uses.
  [[nodiscard]] std::string one_of(std::string_view key, std::string_view alias) const {
    const bool has_key = has(key);
    const bool has_alias = has(alias);
    if (has_key && has_alias) reject(key, "and {} are the same key; give only one", alias);
    if (!has_key && !has_alias) reject(key, "is missing, and so is its other name, {}", alias);
    return std::string(has_key ? key : alias);
  }

  [[nodiscard]] bool has(std::string_view key) const {
    return table_.at_path(key).node() != nullptr;
  }

  bool boolean(const std::string& key) {
    if (!find(key).is_boolean()) reject(key, "must be true or false, not {}", shown(key));
    return find(key).value_or(false);
  }

  std::string name_or(const std::string& fallback) {
    if (!table_.contains("name")) return fallback;
    std::string name = find("name").value_or(std::string());
    const auto is_control = [](unsigned char each) { return each < ' ' || each == 0x7F; };
    if (name.empty() || name.size() > 64 || std::ranges::any_of(name, is_control))
      reject("name", "must be a line of text, of 1 to 64 bytes, not {}", shown("name"));
    return name;
  }

  void refuse_unread() const {
    for (const auto& [outer, node] : table_) {
      const std::string name(outer.str());
      if (const toml::table* const inner = node.as_table()) {
        for (const auto& entry : *inner) refuse_if_unread(name + "." + entry.first.data());
      } else {
        refuse_if_unread(name);
      }
    }
  }

 private:
  toml::node_view<const toml::node> find(const std::string& key) {
    read_.insert(key);
    const auto node = std::as_const(table_).at_path(key);
    if (!node) reject(key, "is missing");
    return node;
  }

  // 0, which no range holds, if it is anything else. toml++ would cast 1e40 to an integer.
  std::size_t whole(const std::string& key) {
    const double value = find(key).value_or(0.0);
    const bool is_whole = value >= 0 && value <= 0x1p53 && value == std::floor(value);
    return is_whole ? static_cast<std::size_t>(value) : 0;
  }

  std::string shown(const std::string& key) {
    std::ostringstream text;
    text << find(key);
    return find(key).is_number() ? text.str() : quote(find(key).value_or(text.str()));
  }

  void refuse_if_unread(const std::string& key) const {
    if (!read_.contains(key)) reject(quote(key), "is not a key of a hardware file");
  }

  toml::table table_;
  std::filesystem::path file_;
  std::set<std::string> read_;
};

}  // namespace dtrans::backend
