#include "compiler/loader/source.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/support/fail.h"
#include "base/support/utf8.h"
#include "compiler/loader/int4_cache.h"
#include "compiler/lowering/compile.h"
#include "compiler/quantiser/int4.h"
#include "engine/job.h"
#include "formats/archive/archive.h"
#include "formats/families/registry.h"
#include "formats/model/config.h"
#include "formats/model/gguf_files.h"
#include "formats/model/gguf_model.h"
#include "formats/model/llama2c.h"
#include "formats/model/safetensors.h"
#include "formats/tokenizer/from_gguf.h"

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
    if (options.bits == 0 && options.calibration.empty())
      return compiler::plan(planned, dtype, options.context);
    if (options.dtype != DType::automatic && dtype != DType::int4)
      fail(ErrorKind::invalid_argument, "--bits goes with int4, not {}", name_of(dtype));
    if (std::isnan(options.bits) || options.bits < 4 || options.bits > 8)
      fail(ErrorKind::invalid_argument, "--bits must be from 4 to 8, not {}", options.bits);
    return quantiser::plan_int4(planned, options.context, options.bits);
  }

  std::pair<Program, model::Summary> load(const Program& planned,
                                          const LoadOptions& options) override {
    const model::Model& model = weights();
    Program program = planned.dtype == DType::int4
                          ? cached_int4(model, options, calibration_for(planned, options))
                          : compiler::compile(model, planned.dtype, options.context,
                                              options.threads, options.monitor);
    model.require_unchanged();
    return {std::move(program), model.spec.summary()};
  }

 protected:
  virtual model::Spec spec() { return weights().spec; }
  virtual model::Model open_weights() = 0;

 private:
  std::vector<Token> calibration_for(const Program& planned, const LoadOptions& options) {
    constexpr std::size_t kEnoughBytes = 1 << 20;
    std::string_view text = options.calibration;
    if (text.empty()) return {};
    require_utf8(text, "the calibration text");
    if (text.size() > kEnoughBytes) {
      std::size_t end = kEnoughBytes;
      while ((text[end] & 0xC0) == 0x80) --end;
      text = text.substr(0, end);
    }
    const std::vector<Token> tokens =
        (options.tokenizer.empty() ? tokenizer(tokenizer::Reading::current)
                                   : tokenizer::load(options.tokenizer))
            .encode(text);
    engine::require_in_vocabulary(planned, tokens);
    return tokens;
  }

  const model::Model& weights() {
    if (!weights_) weights_ = open_weights();
    return *weights_;
  }

  std::optional<model::Model> weights_;
};

class FolderSource final : public Checkpoint {
 public:
  FolderSource(std::shared_ptr<Folder> folder, std::optional<adapter::Lora> lora)
      : folder_(std::move(folder)), lora_(std::move(lora)) {}

  model::SpecialTokens special_tokens() override { return families::read_special_tokens(*folder_); }
  model::SamplingSettings sampling_settings() override {
    return model::read_sampling_settings(*folder_);
  }
  std::string revision() override {
    return lora_ && !lora_->folder().revision().empty() ? lora_->folder().revision()
                                                        : folder_->revision();
  }

  // An adapter that was trained with new tokens or a new template comes with a tokenizer.
  tokenizer::Pipeline tokenizer(tokenizer::Reading reading) override {
    const bool is_adapters = lora_ && tokenizer::find_main_file(lora_->folder());
    return tokenizer::load(is_adapters ? lora_->folder() : *folder_, reading);
  }
  std::string chat_template() override {
    const std::string adapters = lora_ ? model::read_chat_template(lora_->folder()) : "";
    return adapters.empty() ? model::read_chat_template(*folder_) : adapters;
  }

  std::string stored_dtype(bool if_at_hand) override {
    const bool is_local = folder_->is_local() && (!lora_ || lora_->folder().is_local());
    if (if_at_hand && !(is_local && model::has_safetensors(*folder_))) return {};
    return Checkpoint::stored_dtype(if_at_hand);
  }

  std::pair<Program, model::Summary> load(const Program& planned,
                                          const LoadOptions& options) override {
    stored_dtype(false);
    folder_->mark_complete();
    if (lora_) lora_->folder().mark_complete();
    return Checkpoint::load(planned, options);
  }

  std::vector<fs::path> files() override {
    std::vector<fs::path> files = model_files_in(folder_->place());
    if (lora_)
      std::ranges::move(model_files_in(lora_->folder().place()), std::back_inserter(files));
    return files;
  }

 private:
  model::Spec spec() override { return families::read_spec(*folder_); }

  model::Model open_weights() override {
    if (!lora_) return families::open_model(*folder_);
    adapter::Lora& lora = *lora_;
    model::Model model = families::open_model(
        *folder_,
        [&](model::StoredTensors& base, model::Spec& spec) { lora.merge_into(base, spec); });
    model.files.insert(model.files.end(), lora.files().begin(), lora.files().end());
    return model;
  }

  std::shared_ptr<Folder> folder_;
  std::optional<adapter::Lora> lora_;
};

class GgufSource final : public Checkpoint {
 public:
  GgufSource(Folder& folder, const std::string& name)
      : gguf_(model::open_gguf(folder, name)), revision_(folder.revision()) {
    folder.mark_complete();
  }

  model::SpecialTokens special_tokens() override { return model::read_special_tokens(gguf_); }
  tokenizer::Pipeline tokenizer(tokenizer::Reading /*reading*/) override {
    return tokenizer::from_gguf(gguf_);
  }
  std::string revision() override { return revision_; }

  std::vector<fs::path> files() override {
    const std::vector<std::string> parts = model::gguf_parts(gguf_.path());
    return {parts.begin(), parts.end()};
  }

  std::string chat_template() override {
    std::string jinja = gguf_.string("tokenizer.chat_template", "");
    require_utf8(jinja, fmt::format("the chat template in {}", quote_path(gguf_.path())));
    return jinja;
  }

 private:
  model::Model open_weights() override { return families::open_model(gguf_); }

  model::Gguf gguf_;
  std::string revision_;
};

class Llama2cSource final : public Checkpoint {
 public:
  explicit Llama2cSource(fs::path path) : path_(std::move(path)) {}

  model::SpecialTokens special_tokens() override { return model::llama2c_special_tokens(); }
  tokenizer::Pipeline tokenizer(tokenizer::Reading /*reading*/) override {
    return tokenizer::load_beside(path_, spec().vocabulary);
  }

  std::vector<fs::path> files() override {
    std::vector<fs::path> files = tokenizer::files_beside(path_, spec().vocabulary);
    files.push_back(path_);
    return files;
  }

 private:
  model::Model open_weights() override { return model::open_llama2c(path_); }

  fs::path path_;
};

class CompiledSource final : public Source {
 public:
  explicit CompiledSource(const fs::path& path)
      : path_(path), name_(quote_path(path)), archive_(path) {}

  model::Summary summary() override { return archive_.contents().summary; }
  model::SpecialTokens special_tokens() override { return archive_.contents().special; }
  std::string chat_template() override { return archive_.contents().chat_template; }
  model::SamplingSettings sampling_settings() override {
    return archive_.contents().sampling_settings;
  }
  std::optional<std::uint64_t> checksum() override { return archive_.checksum(); }
  std::vector<fs::path> files() override { return {path_}; }

  tokenizer::Pipeline tokenizer(tokenizer::Reading /*reading*/) override {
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
    if (options.bits != 0) {
      fail(ErrorKind::invalid_argument,
           "{} has its widths already; give --bits when you compile the checkpoint", name_);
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
    Program program = options.copies_file ? archive_.read_program(options.threads, options.monitor)
                                          : archive_.map_program(options.threads, options.monitor);
    program.context = planned.context;
    return {std::move(program), summary()};
  }

 private:
  fs::path path_;
  std::string name_;
  archive::Archive archive_;
};

}  // namespace

std::vector<fs::path> model_files_in(const fs::path& folder) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"adapter_config.json", "added_tokens.json", "chat_template.jinja", "config.json",
       "generation_config.json", "merges.txt", "model.safetensors.index.json",
       "special_tokens_map.json", "tokenizer.json", "tokenizer.model", "tokenizer_config.json",
       "vocab.json"});
  std::vector<fs::path> files = files_under(folder);
  std::erase_if(files, [&](const fs::path& file) {
    return file.extension() != ".safetensors" &&
           std::ranges::count(kNames, file.filename().native()) == 0;
  });
  return files;
}

std::unique_ptr<Source> checkpoint_source(std::shared_ptr<Folder> folder,
                                          std::optional<adapter::Lora> lora) {
  return std::make_unique<FolderSource>(std::move(folder), std::move(lora));
}

std::unique_ptr<Source> gguf_source(Folder& folder, const std::string& name) {
  return std::make_unique<GgufSource>(folder, name);
}

std::unique_ptr<Source> llama2c_source(const fs::path& path) {
  return std::make_unique<Llama2cSource>(path);
}

std::unique_ptr<Source> compiled_source(const fs::path& path) {
  return std::make_unique<CompiledSource>(path);
}

}  // namespace dtrans::loader
