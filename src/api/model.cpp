#include "dtrans/model.h"

#include "api/internals.h"
#include "base/support/fail.h"
#include "base/support/output.h"

namespace dtrans {

Model Model::load(const std::string& name, const LoadOptions& options) {
  auto state = std::make_shared<State>(State{loader::load(name, options), std::nullopt});
  if (state->loaded.tokenizer) state->tokenizer = Internals::wrap(state->loaded.tokenizer);
  return Model(std::move(state));
}

ModelInfo Model::inspect(const std::string& name, const LoadOptions& options) {
  return loader::inspect(name, options);
}

std::vector<std::filesystem::path> Model::files(const std::string& name,
                                                const LoadOptions& options) {
  return loader::files_of(name, options);
}

void Model::save(const std::filesystem::path& file, const Monitor& monitor) const {
  // A model from a `.dtrans` file is all in what it writes, so it may replace that file.
  const loader::LoadedModel& loaded = state_->loaded;
  if (is_stream(file) || !is_same_file(file, loaded.file)) require_not_among(file, loaded.files);
  std::ignore = loaded.save(file, monitor);
}

std::vector<Token> Model::encode_prompt(std::string_view text) const {
  return state_->loaded.encode_prompt(text);
}

const ModelInfo& Model::info() const { return state_->loaded.info; }

const Tokenizer& Model::tokenizer() const {
  if (!state_->tokenizer)
    fail(ErrorKind::invalid_argument, "the model was loaded without a tokenizer");
  return *state_->tokenizer;
}

}  // namespace dtrans
