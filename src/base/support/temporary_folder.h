// A folder that is removed, with all in it, when its owner ends.
#pragma once

#include <filesystem>

#include "base/support/environment.h"

namespace dtrans {

class TemporaryFolder {
 public:
  explicit TemporaryFolder(const std::filesystem::path& parent = path_or("TMPDIR", "/tmp"),
                           const std::string& prefix = "dtrans-");
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace dtrans
