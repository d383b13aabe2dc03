#include "compiler/loader/source.h"

#include <algorithm>

#include "base/support/fail.h"
#include "base/support/signature.h"
#include "base/support/utf8.h"
#include "compiler/loader/int4_cache.h"
#include "compiler/lowering/compile.h"
#include "formats/archive/archive.h"
#include "formats/families/registry.h"
#include "formats/hub/repository.h"
#include "formats/model/config.h"
#include "formats/model/gguf_model.h"
#include "formats/model/llama2c.h"
#include "formats/model/safetensors.h"
#include "formats/tokenizer/from_gguf.h"
#include "formats/tokenizer/load.h"

namespace dtrans::loader {
namespace {

namespace fs = std::filesystem;
using compiler::Program;

// Weights that are still to be compiled.
class Checkpoint : public Source {
 public:
  model::Summary summary() override { return spec().summary(); }

  std::string stored_dtype(bool /*if_at_hand*/) override {
    return std::string(weights().stored->name);
  }

  Program plan(const LoadOptions& options) override {
    const model::Spec planned = spec();
    DType dtype = options.dtype == DType::automatic ? DType::int8 : options.dtype;
    if (dtype == DType::stored) dtype = weights().stored->dtype;
    return compiler::plan(planned, dtype, options.context);
  }

  std::pair<Program, model::Summary> load(const Program& planned,
                                          const LoadOptions& options) override {
    const model::Model& model = weights();
    if (planned.dtype == DType::int4) return {cached_int4(model, options), model.spec.summary()};
    return {
        compiler::compile(model, planned.dtype, options.context, options.threads, options.monitor),
        model.spec.summary()};
  }

 protected:
  virtual model::Spec spec() { return weights().spec; }
  virtual model::Model open_weights() = 0;

 private:
  const model::Model& weights() {
    if (!weights_) weights_ = open_weights();
    return *weights_;
  }

  std::optional<model::Model> weights_;
};

class FolderSource final : public Checkpoint {
 public:
  FolderSource(std::unique_ptr<Folder> folder, bool is_local)
      : folder_(std::move(folder)), is_local_(is_local) {}

  model::SpecialTokens special_tokens() override { return families::read_special_tokens(*folder_); }
  tokenizer::Pipeline tokenizer() override { return tokenizer::load(*folder_); }
  std::string chat_template() override { return model::read_chat_template(*folder_); }

  std::string stored_dtype(bool if_at_hand) override {
    if (if_at_hand && !(is_local_ && model::has_safetensors(*folder_))) return {};
    return Checkpoint::stored_dtype(if_at_hand);
  }

  std::pair<Program, model::Summary> load(const Program& planned,
                                          const LoadOptions& options) override {
    stored_dtype(false);
    folder_->mark_complete();
    return Checkpoint::load(planned, options);
  }

 private:
  model::Spec spec() override { return families::read_spec(*folder_); }
  model::Model open_weights() override { return families::open_model(*folder_); }

  std::unique_ptr<Folder> folder_;
  bool is_local_;
};

class GgufSource final : public Checkpoint {
 public:
  explicit GgufSource(const fs::path& path) : gguf_(path) {}

  model::SpecialTokens special_tokens() override { return model::read_special_tokens(gguf_); }
  tokenizer::Pipeline tokenizer() override { return tokenizer::from_gguf(gguf_); }

  std::string chat_template() override {
    std::string jinja = gguf_.string("tokenizer.chat_template", "");
    require_utf8(jinja, fmt::format("the chat template in {}", quote_path(gguf_.path())));
    return jinja;
  }

 private:
  model::Model open_weights() override { return families::open_model(gguf_); }

  model::Gguf gguf_;
};

class Llama2cSource final : public Checkpoint {
 public:
  explicit Llama2cSource(fs::path path) : path_(std::move(path)) {}

  model::SpecialTokens special_tokens() override { return model::llama2c_special_tokens(); }
  tokenizer::Pipeline tokenizer() override {
    return tokenizer::load_beside(path_, spec().vocabulary);
  }

 private:
  model::Model open_weights() override { return model::open_llama2c(path_); }

  fs::path path_;
};

class CompiledSource final : public Source {
 public:
  explicit CompiledSource(const fs::path& path) : name_(quote_path(path)), archive_(path) {}

  model::Summary summary() override { return archive_.contents().summary; }
  model::SpecialTokens special_tokens() override { return archive_.contents().special; }
  std::string chat_template() override { return archive_.contents().chat_template; }
  bool is_compiled() override { return true; }

  tokenizer::Pipeline tokenizer() override {
    if (auto pipeline = archive_.tokenizer()) return *std::move(pipeline);
    fail(ErrorKind::not_found, "{} holds no tokenizer; name one with --tokenizer", name_);
  }

  std::string stored_dtype(bool /*if_at_hand*/) override {
    return std::string(name_of(archive_.contents().program.dtype));
  }

  Program plan(const LoadOptions& options) override {
    Program program = archive_.contents().program;
    if (options.dtype != program.dtype && options.dtype != DType::stored &&
        options.dtype != DType::automatic) {
      fail(ErrorKind::invalid_argument,
           "{} holds {}, not {}; compile the checkpoint again for that", name_,
           name_of(program.dtype), name_of(options.dtype));
    }
    if (options.context > program.context) {
      fail(ErrorKind::invalid_argument,
           "a context of {} is longer than the {} that {} was compiled for", options.context,
           program.context, name_);
    }
    if (options.context > 0) program.context = options.context;
    return program;
  }

  void check(const LoadOptions& options) override {
    std::ignore = archive_.tokenizer();
    std::ignore = archive_.map_program(options.threads, options.monitor);
  }

  std::pair<Program, model::Summary> load(const Program& planned,
                                          const LoadOptions& options) override {
    Program program = archive_.map_program(options.threads, options.monitor);
    program.context = planned.context;
    return {std::move(program), summary()};
  }

 private:
  std::string name_;
  archive::Archive archive_;
};

std::unique_ptr<Source> open_local_folder(const fs::path& path) {
  return std::make_unique<FolderSource>(std::make_unique<LocalFolder>(path), true);
}

std::unique_ptr<Source> open_file(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored))
    fail(ErrorKind::unsupported, "{} is a pipe or a device, not a file", quote_path(path));
  const std::string start = File(path).read_start();
  if (archive::starts_like_archive(start)) return std::make_unique<CompiledSource>(path);
  if (start.starts_with(model::kGgufMagic)) return std::make_unique<GgufSource>(path);
  if (model::starts_like_llama2c(start)) return std::make_unique<Llama2cSource>(path);

  const fs::path file = path.filename();
  if (file == "config.json" || file == "model.safetensors" ||
      file == "model.safetensors.index.json")
    return open_local_folder(path.has_parent_path() ? path.parent_path() : ".");
  constexpr std::string_view kExpected = "a .dtrans, GGUF or llama2.c model";
  refuse_impostor(start, path, kExpected);
  fail(ErrorKind::bad_input,
       "{} is not {}: it starts with {}. For safetensors, name the folder with config.json.",
       quote_path(path), kExpected, quote(start.substr(0, 16)));
}

bool names_a_model_file(const fs::path& path) {
  const auto extensions = {".safetensors", ".json", ".gguf", ".bin", ".dtrans"};
  return std::find(extensions.begin(), extensions.end(), path.extension()) != extensions.end();
}

}  // namespace

std::unique_ptr<Source> open_source(const std::string& name, const Monitor& monitor) {
  const fs::path path = name;
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return open_local_folder(path);
  if (path_exists(path)) return open_file(path);
  if (!hub::is_repository_name(name) || names_a_model_file(path)) {
    fail(ErrorKind::not_found,
         "there is no file or folder {}, and it is not a hub name such as openai-community/gpt2",
         quote(name));
  }
  return std::make_unique<FolderSource>(hub::open_repository(name, monitor), false);
}

}  // namespace dtrans::loader
