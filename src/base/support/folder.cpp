#include "base/support/folder.h"

#include <algorithm>

#include "base/support/fail.h"
#include "base/support/file.h"
#include "base/support/utf8.h"

namespace dtrans {

namespace fs = std::filesystem;

std::optional<fs::path> Folder::find(const std::string& name) {
  const fs::path relative = name;
  const bool climbs = std::any_of(relative.begin(), relative.end(),
                                  [](const fs::path& part) { return part == ".."; });
  if (name.empty() || name.find('\0') != std::string::npos || relative.is_absolute() || climbs) {
    fail(ErrorKind::bad_input, "the file name {} leads outside {}", quote(name), describe());
  }
  return locate(name);
}

fs::path Folder::require(const std::string& name) {
  if (auto path = find(name)) return *path;
  fail(ErrorKind::not_found, "there is no {} in {}", quote(name), describe());
}

std::vector<std::string> LocalFolder::list() {
  std::vector<std::string> names;
  for (const fs::path& file : files_under(path_)) names.push_back(file.filename());
  return names;
}

std::string LocalFolder::describe() const { return quote_path(path_); }

std::optional<fs::path> LocalFolder::locate(const std::string& name) {
  // A broken link or a forbidden file counts as there, so that opening it reports the cause.
  std::error_code ignored;
  fs::path path = path_ / name;
  if (fs::symlink_status(path, ignored).type() == fs::file_type::not_found) return std::nullopt;
  return path;
}

}  // namespace dtrans
