#include "dtrans/tokenizer.h"

#include "api/internals.h"

namespace dtrans {

Tokenizer Tokenizer::load(const std::string& model, const std::filesystem::path& file,
                          const Monitor& monitor) {
  return load_with(model, {.tokenizer = file, .monitor = monitor});
}

Tokenizer Tokenizer::load_with(const std::string& model, const LoadOptions& options) {
  return Internals::wrap(loader::load_tokenizer(model, options));
}

std::vector<Token> Tokenizer::encode(std::string_view text) const {
  return state_->loaded->pipeline.encode(text);
}

std::vector<Token> Tokenizer::encode_prompt(std::string_view text) const {
  return state_->loaded->encode_prompt(text);
}

std::string Tokenizer::decode(std::span<const Token> tokens) const {
  tokenizer::TextStream stream(state_->loaded->pipeline, true);
  std::string text;
  for (const Token token : tokens) text += stream.push(token);
  return text + stream.finish();
}

}  // namespace dtrans
