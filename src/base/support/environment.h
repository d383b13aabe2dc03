// The user's environment variables and folders.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>

namespace dtrans {

/// The value of the first of these variables that is set and not empty; or else empty.
std::string first_set(std::initializer_list<const char*> names);

/// The variable as a path, in which "~/" is the home folder.
std::filesystem::path path_or(const char* variable, const std::filesystem::path& fallback);

/// $XDG_CACHE_HOME, or ~/.cache.
std::filesystem::path user_cache_folder();

/// Where dtrans keeps what it can make again: $DTRANS_CACHE, or `dtrans` in the user's cache.
std::filesystem::path own_cache_folder();

}  // namespace dtrans
