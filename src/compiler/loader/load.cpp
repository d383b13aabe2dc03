#include "compiler/loader/load.h"

#if __has_include(<malloc.h>)
#include <malloc.h>
#endif

#include <algorithm>

#include "base/support/fail.h"
#include "compiler/ir/describe.h"
#include "compiler/ir/stages.h"
#include "compiler/loader/model_name.h"
#include "devices/cuda/cuda_device.h"
#include "formats/grammar/vocabulary.h"
#include "formats/tokenizer/load.h"
#include "fpga/backend/memory_map.h"

namespace dtrans::loader {
namespace {

ModelInfo info_of(Source& source, const compiler::Program& program, std::string stored_dtype) {
  const model::Summary summary = source.summary();
  ModelInfo info{
      .architecture = summary.architecture,
      .dtype = program.dtype,
      .stored_dtype = std::move(stored_dtype),
      .parameters = summary.parameters,
      .layers = summary.layers,
      .width = summary.width,
      .feed_forward = summary.feed_forward,
      .heads = summary.heads,
      .kv_heads = summary.kv_heads,
      .head_size = summary.head_size,
      .vocabulary = program.vocabulary,
      .context = program.context,
      .weight_bytes = program.weight_bytes(),
      .program_bytes = program.data_bytes,
      .kv_bytes_per_position = program.kv_bytes_per_position(),
      .operations = {},
      .revision = source.revision(),
      .sampling_settings = source.sampling_settings(),
      .state_bytes = program.state_bytes(),
  };
  for (const compiler::Operation& operation : program.operations) {
    info.operations.push_back({compiler::operation_name(operation),
                               compiler::describe(program, operation),
                               compiler::weight_bytes(operation)});
  }
  return info;
}

// In a chat template, `bos_token` and `eos_token` are the tokenizer's. Its files may name none, as
// in a version 1 `.dtrans` file. The usual spellings are then a better guess than the defaults of
// the tokenizer's class, or the model's first EOS.
void find_templates_specials(const tokenizer::Pipeline& pipeline, model::SpecialTokens& special) {
  using Choice = std::optional<Token>;
  const auto choose = [&](Choice tokenizers, Choice stored, const char* usual, Choice models) {
    const Choice named = pipeline.has_default_specials ? std::nullopt : tokenizers;
    for (const Choice& it : {named, stored, pipeline.find_added(usual), tokenizers}) {
      if (it) return it;
    }
    return models;
  };
  special.tokenizer_bos =
      choose(pipeline.bos, special.tokenizer_bos, "<|begin_of_text|>", special.bos);
  special.tokenizer_eos = choose(pipeline.eos, special.tokenizer_eos, "</s>",
                                 special.eos.empty() ? Choice() : special.eos.front());
}

chat::ModelTemplate template_of(Source& source, const tokenizer::Pipeline& pipeline) {
  model::SpecialTokens special = source.special_tokens();
  find_templates_specials(pipeline, special);
  const auto spell = [&](std::optional<Token> token) {
    return std::string(token ? pipeline.bytes_of(*token) : "");
  };
  return {source.chat_template(), spell(special.tokenizer_bos), spell(special.tokenizer_eos)};
}

std::shared_ptr<const ModelTokenizer> tokenizer_of(
    Source& source, const std::filesystem::path& file,
    tokenizer::Reading reading = tokenizer::Reading::current) {
  tokenizer::Pipeline pipeline =
      file.empty() ? source.tokenizer(reading) : tokenizer::load(file, reading);
  std::optional<Token> bos = source.special_tokens().bos;
  if (!bos) bos = pipeline.bos;
  chat::ModelTemplate own = template_of(source, pipeline);
  return std::make_shared<ModelTokenizer>(ModelTokenizer{std::move(pipeline), bos, std::move(own)});
}

// A chat model's turn often ends with a token that only its tokenizer calls EOS.
void add_tokenizers_specials(LoadedModel& model) {
  const auto is_usable = [&](std::optional<Token> token) {
    return token && static_cast<std::size_t>(*token) < model.program.vocabulary;
  };
  const tokenizer::Pipeline& pipeline = model.tokenizer->pipeline;
  if (!model.special.bos && is_usable(pipeline.bos)) model.special.bos = pipeline.bos;
  if (pipeline.eos && is_usable(pipeline.eos) &&
      std::ranges::count(model.special.eos, *pipeline.eos) == 0)
    model.special.eos.push_back(*pipeline.eos);
  find_templates_specials(pipeline, model.special);
}

std::vector<std::filesystem::path> files_of(Source& source, const LoadOptions& options) {
  std::vector<std::filesystem::path> files = source.files();
  const std::filesystem::path& tokenizer = options.tokenizer;
  if (!tokenizer.empty()) files.push_back(tokenizer);
  if (tokenizer.filename() == "vocab.json" || tokenizer.extension() == ".txt")
    files.insert(files.end(),
                 {tokenizer.parent_path() / "vocab.json", tokenizer.parent_path() / "merges.txt"});
  std::ranges::move(model_files_in(tokenizer), std::back_inserter(files));
  std::error_code ignored;
  for (std::filesystem::path& file : files) file = std::filesystem::absolute(file, ignored);
  return files;
}

void require_fit(const compiler::Program& planned, const LoadOptions& options) {
  const std::vector<compiler::Program> stages = compiler::split_into_stages(
      planned, compiler::count_stages(options.cards, options.tensor_cards));
  if (!options.must_fit.empty()) {
    const backend::Hardware hardware =
        backend::load_hardware(AcceleratorOptions{.hardware = options.must_fit,
                                                  .settings = options.settings,
                                                  .tensor_cards = options.tensor_cards});
    for (const compiler::Program& stage : stages)
      backend::map_ring(stage, hardware, options.tensor_cards);
  }
  if (!options.must_fit_gpu) return;
  for (const compiler::Program& stage : stages) cuda::require_gpu(stage, {*options.must_fit_gpu});
}

// glibc would keep the memory that parsing and converting used for a moment.
void release_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace

LoadedModel load(const std::string& name, const LoadOptions& options) {
  std::unique_ptr<Source> source = open_source(name, options);

  // All that can be refused cheaply comes before the weights are fetched.
  const compiler::Program planned = source->plan(options);
  require_memory(planned.data_bytes, fmt::format("the model in {}", name_of(planned.dtype)));
  require_fit(planned, options);

  LoadedModel model;
  model.name = name;
  model.options = options;
  model.options.monitor = {};
  if (const auto checksum = source->checksum()) {
    std::error_code ignored;
    model.file = std::filesystem::canonical(name, ignored);
    model.checksum = *checksum;
  }
  model.special = source->special_tokens();
  if (options.with_tokenizer) {
    model.tokenizer = tokenizer_of(*source, options.tokenizer);
    model.chat_template = model.tokenizer->chat_template.jinja;
  }

  std::tie(model.program, model.summary) = source->load(planned, options);
  if (model.tokenizer) {
    add_tokenizers_specials(model);
    model.vocabulary = grammar::make_vocabulary({model.tokenizer, &model.tokenizer->pipeline},
                                                model.program.vocabulary);
  }
  model.info = info_of(*source, model.program, source->stored_dtype(false));
  model.sampling_settings = model.info.sampling_settings;
  model.files = files_of(*source, options);
  source.reset();
  release_free_memory();
  return model;
}

compiler::Program plan(const std::string& name, const LoadOptions& options) {
  return open_source(name, options)->plan(options);
}

ModelInfo inspect(const std::string& name, const LoadOptions& options) {
  const std::unique_ptr<Source> source = open_source(name, options);
  const compiler::Program planned = source->plan(options);
  source->check(options);
  return info_of(*source, planned, source->stored_dtype(options.dtype != DType::stored));
}

std::shared_ptr<const ModelTokenizer> load_tokenizer(const std::string& name,
                                                     const LoadOptions& options) {
  return tokenizer_of(*open_source(name, options), options.tokenizer);
}

std::vector<std::filesystem::path> files_of(const std::string& name, const LoadOptions& options) {
  return files_of(*open_source(name, options), options);
}

LoadedModel as_first_release_read(LoadedModel model, const Monitor& monitor) {
  if (!model.file.empty() && model.options.tokenizer.empty()) return model;
  LoadOptions options = model.options;
  options.monitor = monitor;
  options.revision = model.info.revision;
  const std::unique_ptr<Source> source = open_source(model.name, options);
  model.special = source->special_tokens();
  model.tokenizer = tokenizer_of(*source, options.tokenizer, tokenizer::Reading::first_release);
  return model;
}

}  // namespace dtrans::loader
