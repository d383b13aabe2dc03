#include "dtrans/model.h"

#if __has_include(<malloc.h>)
#include <malloc.h>
#endif

#include "api/internals.h"
#include "api/open_folder.h"
#include "compiler/compile.h"
#include "model/checkpoint.h"
#include "model/safetensors.h"
#include "support/fail.h"

namespace dtrans {
namespace {

// f32 holds f16 and bf16 exactly.
DType settle(DType asked) { return asked == DType::stored ? DType::f32 : asked; }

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
  const std::unique_ptr<Folder> folder = open_folder(name, options.monitor);
  const model::Shape shape = model::read_shape(*folder);
  const DType dtype = settle(options.dtype);

  // All that can be refused cheaply comes before the weights are fetched.
  const compiler::Program planned = compiler::plan(shape, dtype, options.context);
  require_memory(planned.data_bytes, fmt::format("the model in {}", name_of(dtype)));
  auto state = std::make_shared<State>();
  state->special = model::read_special_tokens(*folder);
  if (options.with_tokenizer)
    state->tokenizer = Internals::load_tokenizer(*folder, options.tokenizer);

  const model::Model checkpoint = model::open_checkpoint(*folder, shape);
  folder->mark_complete();
  state->program =
      compiler::compile(checkpoint, dtype, options.context, options.threads, options.monitor);
  state->info = info_of(shape, state->program, checkpoint.stored_dtype);
  release_free_memory();
  return Model(std::move(state));
}

ModelInfo Model::inspect(const std::string& name, const LoadOptions& options) {
  const std::unique_ptr<Folder> folder = open_folder(name, options.monitor);
  const model::Shape shape = model::read_shape(*folder);
  const compiler::Program planned = compiler::plan(shape, settle(options.dtype), options.context);
  const bool is_local = dynamic_cast<const LocalFolder*>(folder.get()) != nullptr;
  const bool opens_weights =
      options.dtype == DType::stored || (is_local && model::has_safetensors(*folder));
  return info_of(shape, planned,
                 opens_weights ? model::open_checkpoint(*folder, shape).stored_dtype : "");
}

const ModelInfo& Model::info() const { return state_->info; }

const Tokenizer& Model::tokenizer() const {
  if (!state_->tokenizer)
    fail(ErrorKind::invalid_argument, "the model was loaded without a tokenizer");
  return *state_->tokenizer;
}

}  // namespace dtrans
