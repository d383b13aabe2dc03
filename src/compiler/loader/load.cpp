#include "compiler/loader/load.h"

#if __has_include(<malloc.h>)
#include <malloc.h>
#endif

#include "base/support/fail.h"
#include "compiler/ir/describe.h"
#include "compiler/ir/stages.h"
#include "compiler/loader/source.h"
#include "devices/cuda/cuda_device.h"
#include "formats/tokenizer/load.h"
#include "fpga/backend/memory_map.h"

namespace dtrans::loader {
namespace {

ModelInfo info_of(const model::Summary& summary, const compiler::Program& program,
                  std::string stored_dtype) {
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
  };
  for (const compiler::Operation& operation : program.operations) {
    info.operations.push_back({compiler::operation_name(operation),
                               compiler::describe(program, operation),
                               compiler::weight_bytes(operation)});
  }
  return info;
}

std::shared_ptr<const ModelTokenizer> tokenizer_of(Source& source,
                                                   const std::filesystem::path& file) {
  return std::make_shared<ModelTokenizer>(ModelTokenizer{
      file.empty() ? source.tokenizer() : tokenizer::load(file), source.special_tokens().bos});
}

// glibc would keep the memory that parsing and converting used for a moment.
void release_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace

LoadedModel load(const std::string& name, const LoadOptions& options) {
  std::unique_ptr<Source> source = open_source(name, options.monitor);

  // All that can be refused cheaply comes before the weights are fetched.
  const compiler::Program planned = source->plan(options);
  require_memory(planned.data_bytes, fmt::format("the model in {}", name_of(planned.dtype)));
  for (const compiler::Program& stage : compiler::share_out(planned, options.cards)) {
    if (!options.must_fit.empty())
      backend::map_memory(stage, backend::load_hardware(options.must_fit));
    if (options.must_fit_gpu) cuda::require_gpu(stage, {*options.must_fit_gpu});
  }
  LoadedModel model;
  if (std::error_code ignored; source->is_compiled()) {
    model.file = std::filesystem::canonical(name, ignored);
    model.file_written = std::filesystem::last_write_time(name, ignored);
  }
  model.special = source->special_tokens();
  if (options.with_tokenizer) {
    model.tokenizer = tokenizer_of(*source, options.tokenizer);
    model.chat_template = source->chat_template();
  }

  std::tie(model.program, model.summary) = source->load(planned, options);
  model.info = info_of(source->summary(), model.program, source->stored_dtype(false));
  source.reset();
  release_free_memory();
  return model;
}

compiler::Program plan(const std::string& name, const LoadOptions& options) {
  return open_source(name, options.monitor)->plan(options);
}

ModelInfo inspect(const std::string& name, const LoadOptions& options) {
  const std::unique_ptr<Source> source = open_source(name, options.monitor);
  const compiler::Program planned = source->plan(options);
  source->check(options);
  return info_of(source->summary(), planned, source->stored_dtype(options.dtype != DType::stored));
}

std::shared_ptr<const ModelTokenizer> load_tokenizer(const std::string& name,
                                                     const std::filesystem::path& file,
                                                     const Monitor& monitor) {
  return tokenizer_of(*open_source(name, monitor), file);
}

}  // namespace dtrans::loader
