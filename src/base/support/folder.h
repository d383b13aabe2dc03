// Where a model's files come from. Loaders ask for files by name, and do not know about the hub.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace dtrans {

class Folder {
 public:
  virtual ~Folder() = default;

  /// The file's place on disk, fetching it if need be; nothing if the model has no such file.
  /// Throws if `name` would lead outside the folder.
  std::optional<std::filesystem::path> find(const std::string& name);
  std::filesystem::path require(const std::string& name);

  /// These two fetch no file.
  virtual bool has(const std::string& name) = 0;
  virtual std::vector<std::string> list() = 0;

  /// The commit that the files are from, if they are the hub's.
  [[nodiscard]] virtual std::string revision() const { return {}; }
  [[nodiscard]] bool is_local() const { return revision().empty(); }
  /// Where the files lie that need no fetching.
  [[nodiscard]] virtual std::filesystem::path place() const = 0;

  /// Names the folder in a message.
  [[nodiscard]] virtual std::string describe() const = 0;

  /// Says that everything needed to run the model has been found.
  virtual void mark_complete() {}

 private:
  virtual std::optional<std::filesystem::path> locate(const std::string& name) = 0;
};

class LocalFolder final : public Folder {
 public:
  explicit LocalFolder(std::filesystem::path path) : path_(std::move(path)) {}

  bool has(const std::string& name) override { return find(name).has_value(); }
  std::vector<std::string> list() override;
  [[nodiscard]] std::filesystem::path place() const override { return path_; }
  [[nodiscard]] std::string describe() const override;

 private:
  std::optional<std::filesystem::path> locate(const std::string& name) override;

  std::filesystem::path path_;
};

}  // namespace dtrans
