#include "api/open_folder.h"

#include <algorithm>

#include "hub/repository.h"
#include "support/fail.h"
#include "support/file.h"
#include "support/utf8.h"

namespace dtrans {
namespace {

namespace fs = std::filesystem;

bool names_a_model_file(const fs::path& path) {
  const auto extensions = {".safetensors", ".json", ".gguf", ".bin", ".dtrans"};
  return std::find(extensions.begin(), extensions.end(), path.extension()) != extensions.end();
}

}  // namespace

std::unique_ptr<Folder> open_folder(const std::string& name, const Monitor& monitor) {
  const fs::path path = name;
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return std::make_unique<LocalFolder>(path);
  if (path_exists(path)) {
    const fs::path file = path.filename();
    if (file == "config.json" || file == "model.safetensors" ||
        file == "model.safetensors.index.json") {
      return std::make_unique<LocalFolder>(path.has_parent_path() ? path.parent_path() : ".");
    }
    fail(ErrorKind::unsupported,
         "{} is a single file. A model is a hub name, or a folder with config.json and "
         "safetensors weights; dtrans does not read GGUF or llama2.c files.",
         quote(name));
  }
  if (!hub::is_repository_name(name) || names_a_model_file(path)) {
    fail(ErrorKind::not_found,
         "there is no folder {}, and it is not a hub name such as openai-community/gpt2",
         quote(name));
  }
  return hub::open_repository(name, monitor);
}

}  // namespace dtrans
