#include "dtrans/model.h"

#include "api/internals.h"
#include "base/support/fail.h"

namespace dtrans {

Model Model::load(const std::string& name, const LoadOptions& options) {
  auto state = std::make_shared<State>(State{loader::load(name, options), std::nullopt});
  if (state->loaded.tokenizer) state->tokenizer = Internals::wrap(state->loaded.tokenizer);
  return Model(std::move(state));
}

ModelInfo Model::inspect(const std::string& name, const LoadOptions& options) {
  return loader::inspect(name, options);
}

void Model::save(const std::filesystem::path& file, const Monitor& monitor) const {
  state_->loaded.save(file, monitor);
}

const ModelInfo& Model::info() const { return state_->loaded.info; }

const Tokenizer& Model::tokenizer() const {
  if (!state_->tokenizer)
    fail(ErrorKind::invalid_argument, "the model was loaded without a tokenizer");
  return *state_->tokenizer;
}

}  // namespace dtrans
