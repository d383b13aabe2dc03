// The GGUF container: typed keys, then tensors.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "formats/model/stored_tensor.h"

namespace dtrans::model {

inline constexpr std::string_view kGgufMagic = "GGUF";

/// Each accessor throws, naming the file and the key, if the value is not what it asks for.
class Gguf {
 public:
  /// Reads and checks the header; no tensor's data.
  explicit Gguf(const std::filesystem::path& path);

  /// Takes the tensors of a later part of a split file. The first part has all the keys.
  void add_part(const Gguf& part);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const StoredTensors& tensors() const { return tensors_; }
  [[nodiscard]] bool has(const std::string& key) const { return values_.contains(key); }

  /// A single value counts as a list of one, and a boolean as a number.
  [[nodiscard]] const std::vector<double>& numbers(const std::string& key) const;
  [[nodiscard]] const std::vector<std::string>& strings(const std::string& key) const;

  /// The fallback is for a key that is missing.
  [[nodiscard]] double number(const std::string& key, double least, double most,
                              std::optional<double> fallback = {}) const;
  [[nodiscard]] std::size_t whole(const std::string& key, std::size_t least, std::size_t most,
                                  std::optional<std::size_t> fallback = {}) const;
  /// Reads a key that has one value for all layers, or a list.
  [[nodiscard]] std::size_t whole_for_layer(const std::string& key, std::size_t layer,
                                            std::size_t least, std::size_t most,
                                            std::optional<std::size_t> fallback = {}) const;
  [[nodiscard]] std::string string(const std::string& key,
                                   std::optional<std::string> fallback = {}) const;

  [[noreturn]] void reject(const std::string& key, std::string_view problem) const;
  [[noreturn]] void unsupported(const std::string& key, std::string_view supported) const;

  using Value = std::variant<std::vector<double>, std::vector<std::string>>;

 private:
  template <class Element>
  const std::vector<Element>& list(const std::string& key, std::string_view kind) const;

  std::filesystem::path path_;
  std::map<std::string, Value> values_;
  StoredTensors tensors_;
};

}  // namespace dtrans::model
