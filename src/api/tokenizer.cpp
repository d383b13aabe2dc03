#include "dtrans/tokenizer.h"

#include "api/internals.h"
#include "base/support/fail.h"
#include "formats/tokenizer/load.h"
#include "formats/tokenizer/text_stream.h"

namespace dtrans {

Tokenizer Internals::load_tokenizer(Source& source, const std::filesystem::path& file) {
  auto state = std::make_shared<Tokenizer::State>();
  state->pipeline = file.empty() ? source.tokenizer() : tokenizer::load(file);
  state->bos = source.special_tokens().bos;
  return Tokenizer(std::move(state));
}

Tokenizer Tokenizer::load(const std::string& model, const std::filesystem::path& file,
                          const Monitor& monitor) {
  return Internals::load_tokenizer(*open_source(model, monitor), file);
}

std::vector<Token> Tokenizer::encode(std::string_view text) const {
  return state_->pipeline.encode(text);
}

std::vector<Token> Tokenizer::encode_prompt(std::string_view text) const {
  const tokenizer::Pipeline& pipeline = state_->pipeline;
  std::vector<Token> tokens = pipeline.encode(text);
  tokens.insert(tokens.begin(), pipeline.prefix.begin(), pipeline.prefix.end());
  tokens.insert(tokens.end(), pipeline.suffix.begin(), pipeline.suffix.end());
  if (!tokens.empty()) return tokens;
  if (!state_->bos) {
    fail(ErrorKind::bad_input,
         "the prompt is empty, and the model has no bos_token_id to start from");
  }
  return {*state_->bos};
}

std::string Tokenizer::decode(std::span<const Token> tokens) const {
  tokenizer::TextStream stream(state_->pipeline, true);
  std::string text;
  for (const Token token : tokens) text += stream.push(token);
  return text + stream.finish();
}

}  // namespace dtrans
