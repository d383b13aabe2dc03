#include "compiler/loader/loaded_model.h"

#include "base/support/fail.h"
#include "formats/archive/archive.h"

namespace dtrans::loader {

std::vector<Token> ModelTokenizer::encode_prompt(std::string_view text) const {
  std::vector<Token> tokens = pipeline.encode(text);
  tokens.insert(tokens.begin(), pipeline.prefix.begin(), pipeline.prefix.end());
  tokens.insert(tokens.end(), pipeline.suffix.begin(), pipeline.suffix.end());
  if (!tokens.empty()) return tokens;
  if (!bos) {
    fail(ErrorKind::bad_input,
         "the prompt is empty, and the model has no bos_token_id to start from");
  }
  return {*bos};
}

tokenizer::TextStream ModelTokenizer::continuation(std::span<const Token> prompt) const {
  return {pipeline, prompt.size() == 1 && prompt[0] == bos};
}

const ModelTokenizer& LoadedModel::require_tokenizer() const {
  if (!tokenizer) fail(ErrorKind::invalid_argument, "the model was loaded without a tokenizer");
  return *tokenizer;
}

std::vector<Token> LoadedModel::eos_with(std::span<const Token> more) const {
  std::vector<Token> all = special.eos;
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

void LoadedModel::save(const std::filesystem::path& path, const Monitor& monitor) const {
  archive::write(path, *this, tokenizer ? &tokenizer->pipeline : nullptr, monitor);
}

}  // namespace dtrans::loader
