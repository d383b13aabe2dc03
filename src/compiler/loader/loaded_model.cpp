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

std::string ModelTokenizer::decode(std::span<const Token> tokens) const {
  tokenizer::TextStream stream(pipeline, true);
  std::string text;
  for (const Token token : tokens) text += stream.push(token);
  return text + stream.finish();
}

tokenizer::TextStream ModelTokenizer::continuation(std::span<const Token> prompt,
                                                   std::vector<std::string> stops) const {
  return {pipeline, prompt.size() == 1 && prompt[0] == bos, std::move(stops)};
}

chat::Format ModelTokenizer::chat_format(const TemplateOptions& options) const {
  return {pipeline, chat_template, options};
}

const ModelTokenizer& LoadedModel::require_tokenizer() const {
  if (!tokenizer) fail(ErrorKind::invalid_argument, "the model was loaded without a tokenizer");
  return *tokenizer;
}

void LoadedModel::refuse_if_huge(std::string_view text) const {
  // Far more than a cut in the middle of a word could add.
  const std::size_t most = program.context + 4096;
  for (std::size_t length = 1 << 16; length < text.size(); length *= 4) {
    std::size_t cut = length;
    while (length - cut < 3 && (text[cut] & 0xC0) == 0x80) --cut;
    if (require_tokenizer().pipeline.encode(text.substr(0, cut)).size() <= most) continue;
    fail(ErrorKind::limit, "the prompt has more than {} tokens, but the context holds {}", most,
         program.context);
  }
}

std::vector<Token> LoadedModel::encode_prompt(std::string_view text) const {
  refuse_if_huge(text);
  return require_tokenizer().encode_prompt(text);
}

std::vector<Token> LoadedModel::eos_with(std::span<const Token> more) const {
  std::vector<Token> all = special.eos;
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

std::uint64_t LoadedModel::save(const std::filesystem::path& path, const Monitor& monitor) const {
  return archive::write(path, *this, tokenizer ? &tokenizer->pipeline : nullptr, monitor);
}

}  // namespace dtrans::loader
