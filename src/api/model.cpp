#include "dtrans/model.h"

#if __has_include(<malloc.h>)
#include <malloc.h>
#endif

#include "api/internals.h"
#include "base/support/fail.h"
#include "compiler/ir/stages.h"
#include "devices/cuda/cuda_device.h"
#include "formats/archive/archive.h"
#include "fpga/backend/memory_map.h"

namespace dtrans {
namespace {

ModelInfo info_of(const model::Shape& shape, const compiler::Program& program,
                  std::string stored_dtype) {
  ModelInfo info{
      .architecture = shape.architecture,
      .dtype = program.dtype,
      .stored_dtype = std::move(stored_dtype),
      .parameters = shape.parameters(),
      .layers = shape.layers,
      .width = shape.width,
      .feed_forward = shape.hidden,
      .heads = shape.heads,
      .kv_heads = shape.kv_heads,
      .head_size = shape.head_size,
      .vocabulary = shape.vocabulary,
      .context = program.context,
      .weight_bytes = program.weight_bytes(),
      .program_bytes = program.data_bytes,
      .kv_bytes_per_position = program.kv_bytes_per_position(),
      .operations = {},
  };
  for (const compiler::Operation& operation : program.operations) {
    const auto* linear = std::get_if<compiler::Linear>(&operation);
    info.operations.push_back({compiler::operation_name(operation),
                               compiler::describe(program, operation),
                               linear != nullptr ? linear->bytes() : 0});
  }
  return info;
}

// glibc would keep the memory that parsing and converting used for a moment.
void release_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace

Model Model::load(const std::string& name, const LoadOptions& options) {
  std::unique_ptr<Source> source = open_source(name, options.monitor);

  // All that can be refused cheaply comes before the weights are fetched.
  const compiler::Program planned = source->plan(options);
  require_memory(planned.data_bytes, fmt::format("the model in {}", name_of(planned.dtype)));
  for (const compiler::Program& stage : compiler::share_out(planned, options.cards)) {
    if (!options.must_fit.empty())
      backend::map_memory(stage, backend::load_hardware(options.must_fit));
    if (options.must_fit_gpu) cuda::require_gpu(stage, {*options.must_fit_gpu});
  }
  auto state = std::make_shared<State>();
  if (std::error_code ignored; source->is_compiled()) {
    state->file = std::filesystem::canonical(name, ignored);
    state->file_written = std::filesystem::last_write_time(name, ignored);
  }
  state->special = source->special_tokens();
  if (options.with_tokenizer) {
    state->tokenizer = Internals::load_tokenizer(*source, options.tokenizer);
    state->chat_template = source->chat_template();
  }

  std::tie(state->program, state->shape) = source->load(planned, options);
  state->info = info_of(source->shape(), state->program, source->stored_dtype(false));
  source.reset();
  release_free_memory();
  return Model(std::move(state));
}

ModelInfo Model::inspect(const std::string& name, const LoadOptions& options) {
  const std::unique_ptr<Source> source = open_source(name, options.monitor);
  const compiler::Program planned = source->plan(options);
  source->check(options);
  return info_of(source->shape(), planned, source->stored_dtype(options.dtype != DType::stored));
}

void Model::save(const std::filesystem::path& file, const Monitor& monitor) const {
  const std::optional<Tokenizer>& own = state_->tokenizer;
  archive::write(file, *state_, own ? &Internals::of(*own).pipeline : nullptr, monitor);
}

const ModelInfo& Model::info() const { return state_->info; }

const Tokenizer& Model::tokenizer() const {
  if (!state_->tokenizer)
    fail(ErrorKind::invalid_argument, "the model was loaded without a tokenizer");
  return *state_->tokenizer;
}

}  // namespace dtrans
