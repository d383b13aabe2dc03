#include "compiler/loader/model_name.h"

#include <algorithm>

#include "base/support/fail.h"
#include "base/support/signature.h"
#include "base/support/utf8.h"
#include "formats/archive/archive.h"
#include "formats/hub/repository.h"
#include "formats/model/gguf_files.h"
#include "formats/model/llama2c.h"
#include "formats/model/safetensors.h"

namespace dtrans::loader {
namespace {

namespace fs = std::filesystem;

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

std::shared_ptr<Folder> folder_of(const fs::path& file) {
  return std::make_shared<LocalFolder>(file.has_parent_path() ? file.parent_path() : ".");
}

bool names_a_model_file(const fs::path& path) {
  const auto extensions = {".safetensors", ".json", ".gguf", ".bin", ".dtrans"};
  return std::find(extensions.begin(), extensions.end(), path.extension()) != extensions.end();
}

std::shared_ptr<Folder> open_folder(const std::string& name, const std::string& revision,
                                    const Monitor& monitor) {
  if (is_folder(name)) return std::make_shared<LocalFolder>(name);
  if (!hub::is_repository_name(name) || names_a_model_file(name)) {
    fail(ErrorKind::not_found,
         "there is no file or folder {}, and it is not a hub name such as openai-community/gpt2",
         quote(name));
  }
  return hub::open_repository(name, revision, monitor);
}

void refuse_adapter(const LoadOptions& options, const std::string& model) {
  if (options.lora.empty()) return;
  fail(ErrorKind::unsupported, "an adapter can be merged only into safetensors weights, not {}",
       model);
}

// A relative name is from where the adapter was trained: often here, or else beside it.
std::shared_ptr<Folder> open_base(const adapter::Lora& lora, const Monitor& monitor) {
  std::string name = lora.base_name();
  const fs::path beside = (fs::absolute(lora.folder().place()) / ".." / name).lexically_normal();
  if (!name.empty() && !path_exists(name) && lora.folder().is_local() && is_folder(beside))
    name = beside;
  try {
    return open_folder(name, lora.base_revision(), monitor);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::not_found) throw;
    fail(ErrorKind::not_found,
         "{} is an adapter whose base was not found: {}. Name the base as the model, and the "
         "adapter with --lora.",
         lora.folder().describe(), error.what());
  }
}

std::unique_ptr<Source> open_gguf_in(Folder& folder, const std::string& quantisation,
                                     const LoadOptions& options) {
  refuse_adapter(options, "the GGUF file in " + folder.describe());
  return gguf_source(folder, model::choose_gguf(folder, quantisation, options.monitor));
}

// A mirror may serve a model's config and refuse the rest, and `estimate` needs only the config.
bool holds_only_gguf(Folder& folder) {
  try {
    return !model::has_safetensors(folder) && !model::gguf_models_in(folder).empty();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::cancelled || !folder.has("config.json")) throw;
    return false;
  }
}

std::unique_ptr<Source> open_model_in(std::shared_ptr<Folder> folder, const LoadOptions& options) {
  std::optional<adapter::Lora> lora;
  if (folder->has(adapter::kConfigName)) {
    const bool has_base = folder->has("config.json") && model::has_safetensors(*folder);
    if (options.lora.empty() || !has_base) lora.emplace(folder);
    if (lora && !has_base) folder = open_base(*lora, options.monitor);
  }
  if (!lora && holds_only_gguf(*folder)) return open_gguf_in(*folder, "", options);
  if (!options.lora.empty()) lora.emplace(open_folder(options.lora, "", options.monitor));
  return checkpoint_source(std::move(folder), std::move(lora));
}

std::unique_ptr<Source> open_file(const fs::path& path, const LoadOptions& options) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored))
    fail(ErrorKind::unsupported, "{} is a pipe or a device, not a file", quote_path(path));
  const std::string start = File(path).read_start();
  const bool is_archive = archive::starts_like_archive(start);
  const bool is_gguf = start.starts_with(model::kGgufMagic);
  if (is_archive || is_gguf || model::starts_like_llama2c(start)) {
    refuse_adapter(options, quote_path(path));
    if (is_archive) return compiled_source(path);
    LocalFolder folder(path.parent_path());
    return is_gguf ? gguf_source(folder, path.filename()) : llama2c_source(path);
  }

  for (const char* name : {"config.json", "model.safetensors", "model.safetensors.index.json",
                           adapter::kConfigName, "adapter_model.safetensors"}) {
    if (path.filename() == name) return open_model_in(folder_of(path), options);
  }
  constexpr std::string_view kExpected = "a .dtrans, GGUF or llama2.c model";
  refuse_impostor(start, path, kExpected);
  fail(ErrorKind::bad_input,
       "{} is not {}: it starts with {}. For safetensors, name the folder with config.json.",
       quote_path(path), kExpected, quote(start.substr(0, 16)));
}

}  // namespace

std::unique_ptr<Source> open_source(const std::string& name, const LoadOptions& options) {
  const std::size_t colon = path_exists(name) ? std::string::npos : name.rfind(':');
  const bool has_quantisation =
      colon != std::string::npos && colon + 1 < name.size() && name.compare(colon, 3, "://") != 0;
  const std::string place = has_quantisation ? name.substr(0, colon) : name;
  if (path_exists(place) && !options.revision.empty()) {
    fail(ErrorKind::invalid_argument,
         "only a model on the hub has revisions, and {} is on this machine", quote(place));
  }
  if (path_exists(name) && !is_folder(name)) return open_file(name, options);

  std::shared_ptr<Folder> folder = open_folder(place, options.revision, options.monitor);
  return has_quantisation ? open_gguf_in(*folder, name.substr(colon + 1), options)
                          : open_model_in(std::move(folder), options);
}

}  // namespace dtrans::loader
