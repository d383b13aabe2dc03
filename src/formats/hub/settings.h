// The environment variables that Hugging Face's own clients read.
#pragma once

#include <filesystem>
#include <string>

namespace dtrans::hub {

struct Settings {
  std::string endpoint;
  std::filesystem::path cache;
  std::string token;
  std::string certificates;  ///< Empty for the system's.
  bool offline = false;

  static Settings from_environment();
};

}  // namespace dtrans::hub
