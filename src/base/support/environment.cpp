#include "base/support/environment.h"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

namespace dtrans {
namespace {

namespace fs = std::filesystem;

fs::path home_folder() {
  if (std::string home = first_set({"HOME"}); !home.empty()) return home;
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> strings{};
  ::getpwuid_r(::getuid(), &entry, strings.data(), strings.size(), &found);
  return found != nullptr ? entry.pw_dir : ".";
}

}  // namespace

std::string first_set(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return {};
}

fs::path path_or(const char* variable, const fs::path& fallback) {
  const std::string value = first_set({variable});
  if (value.empty()) return fallback;
  return value.starts_with("~/") ? home_folder() / value.substr(2) : fs::path(value);
}

fs::path user_cache_folder() { return path_or("XDG_CACHE_HOME", home_folder() / ".cache"); }

std::filesystem::path own_cache_folder() {
  return std::filesystem::absolute(path_or("DTRANS_CACHE", user_cache_folder() / "dtrans"));
}

}  // namespace dtrans
