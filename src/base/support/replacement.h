// Writing a file so that readers see the old content or the new, never a part.
#pragma once

#include <filesystem>
#include <string_view>

#include "base/support/file.h"

namespace dtrans {

/// Until `commit`, the content has no name where the file system allows that, so even a process
/// that is killed leaves nothing behind.
class Replacement {
 public:
  /// Throws at once if `path` cannot be written, or is not a plain file.
  explicit Replacement(const std::filesystem::path& path);
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement();

  /// The path, through any links.
  [[nodiscard]] const std::filesystem::path& target() const { return target_; }

  void append(std::string_view bytes) { file_.append(bytes); }
  void commit();

 private:
  int open(const std::filesystem::path& path);

  std::filesystem::path target_;
  std::filesystem::path temporary_;
  bool has_name_ = false;
  File file_;
};

/// Also creates the folder.
void write_atomically(const std::filesystem::path& path, std::string_view content);

}  // namespace dtrans
