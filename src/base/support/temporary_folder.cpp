#include "base/support/temporary_folder.h"

#include <cstdlib>
#include <string>

#include "base/support/file.h"

namespace dtrans {

namespace fs = std::filesystem;

TemporaryFolder::TemporaryFolder(const fs::path& parent, const std::string& prefix) {
  std::string name = fs::absolute(parent) / (prefix + "XXXXXX");
  if (::mkdtemp(name.data()) == nullptr) fail_with_errno("create a folder in", parent);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace dtrans
