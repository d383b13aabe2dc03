#include "formats/tokenizer/from_gguf.h"

#include <fmt/format.h>

#include "base/support/utf8.h"
#include "formats/model/gguf_model.h"
#include "formats/tokenizer/decoder.h"
#include "formats/tokenizer/known_stages.h"
#include "formats/tokenizer/pieces.h"

namespace dtrans::tokenizer {
namespace {

using model::Gguf;

std::string key(std::string_view name) { return fmt::format("tokenizer.ggml.{}", name); }

bool is_set(const Gguf& gguf, std::string_view name, bool fallback) {
  return gguf.whole(key(name), 0, 1, fallback ? 1 : 0) == 1;
}

std::vector<Piece> read_pieces(const Gguf& gguf) {
  const std::vector<std::string>& spellings = gguf.strings(key("tokens"));
  require_token_count(spellings.size(), gguf.path());
  const auto numbers = [&](std::string_view name, double fallback) {
    if (!gguf.has(key(name))) return std::vector<double>(spellings.size(), fallback);
    if (gguf.numbers(key(name)).size() != spellings.size())
      gguf.reject(key(name), "must have one number for each token");
    return gguf.numbers(key(name));
  };
  const std::vector<double> scores = numbers("scores", 0);
  const std::vector<double> kinds = numbers("token_type", 1);
  std::vector<Piece> pieces;
  for (std::size_t token = 0; token < spellings.size(); ++token) {
    if (!(kinds[token] >= 0 && kinds[token] <= static_cast<int>(PieceKind::byte)))
      gguf.reject(key("token_type"), fmt::format("holds the unknown type {}", kinds[token]));
    pieces.push_back({spellings[token], static_cast<float>(scores[token]),
                      static_cast<PieceKind>(static_cast<int>(kinds[token]))});
  }
  return pieces;
}

// GGUF has only a name for how text is split into words.
struct NamedPreTokenizer {
  std::string_view name;
  PreTokenizerType type;
  bool ignores_merges = false;  // For a word that is a token.
  bool adds_bos = false;
};

constexpr auto kPreTokenizers = std::to_array<NamedPreTokenizer>({
    {"gpt-2", PreTokenizerType::gpt2},
    {"mpt", PreTokenizerType::neox},
    {"olmo", PreTokenizerType::neox},
    {"smollm", PreTokenizerType::smollm},
    {"refact", PreTokenizerType::smollm},
    {"starcoder", PreTokenizerType::smollm},
    {"llama-bpe", PreTokenizerType::llama3, true, true},
    {"llama3", PreTokenizerType::llama3, true, true},
    {"llama-v3", PreTokenizerType::llama3, true, true},
    {"lfm2", PreTokenizerType::llama3, true, true},
    {"smaug-bpe", PreTokenizerType::llama3, true},
    {"dbrx", PreTokenizerType::llama3},
    {"qwen2", PreTokenizerType::qwen2},
    {"qwen35", PreTokenizerType::qwen3_5},
    {"gpt-4o", PreTokenizerType::gpt4o},
    {"tekken", PreTokenizerType::tekken, true, true},
});

// Files from before that key are of their architecture's kind.
NamedPreTokenizer read_pre_tokenizer(const Gguf& gguf) {
  const std::string architecture = gguf.string("general.architecture", "");
  std::string name = gguf.string(key("pre"), "default");
  if (name == "default" && architecture == "gpt2") name = "gpt-2";
  if (name == "default" && architecture == "gptneox") name = "olmo";
  std::vector<std::string_view> names;
  for (const NamedPreTokenizer& it : kPreTokenizers) {
    if (it.name == name) return it;
    names.push_back(it.name);
  }
  gguf.unsupported(key("pre"), fmt::format("the pre-tokenizers {}", fmt::join(names, ", ")));
}

void add_listed_merges(const Gguf& gguf, Bpe& bpe) {
  for (const std::string& merge : gguf.strings(key("merges"))) {
    if (bpe.add_spaced_merge(merge)) continue;
    gguf.reject(
        key("merges"),
        fmt::format("holds {}, which is not two tokens that join into a token", quote(merge)));
  }
}

// Gemma 4's tokens are SentencePiece's, but a list of merges stands in for their scores.
Pipeline from_pieces_and_merges(const Gguf& gguf) {
  Pipeline pipeline = from_pieces(read_pieces(gguf),
                                  {.adds_first_space = false, .has_own_merges = true}, gguf.path());
  add_listed_merges(gguf, pipeline.bpe);
  return pipeline;
}

Pipeline from_merges(const Gguf& gguf, const NamedPreTokenizer& pre) {
  Pipeline pipeline;
  pipeline.set_stages(Json::parse(stages_for(pre.type), gguf.path()));
  const Decoder decoder = byte_level_decoder();
  for (Token token = 0; const auto& [spelling, score, kind] : read_pieces(gguf)) {
    const bool is_added = kind == PieceKind::control || kind == PieceKind::user_defined;
    if (is_added) {
      pipeline.added_before_normalizing.add(
          spelling, {.token = token, .is_special = kind == PieceKind::control});
    }
    pipeline.bpe.add_token(spelling, token);
    const std::string bytes = is_added ? spelling : rewritten(decoder.rewrites, spelling);
    pipeline.set_bytes(token++, kind == PieceKind::unused ? "" : bytes);
  }
  add_listed_merges(gguf, pipeline.bpe);
  pipeline.bpe.set_options({.ignore_merges = pre.ignores_merges});
  return pipeline;
}

}  // namespace

Pipeline from_gguf(const Gguf& gguf) {
  const std::string kind = gguf.string(key("model"), "");
  if (kind != "llama" && kind != "gpt2" && kind != "gemma4")
    gguf.unsupported(key("model"), "llama, gpt2 and gemma4; --tokenizer names another file");
  Pipeline pipeline =
      kind == "gpt2" ? from_merges(gguf, read_pre_tokenizer(gguf))
      : kind == "gemma4"
          ? from_pieces_and_merges(gguf)
          : from_pieces(read_pieces(gguf),
                        {.adds_first_space = is_set(gguf, "add_space_prefix", true)}, gguf.path());

  const model::SpecialTokens special = model::read_special_tokens(gguf);
  const std::optional<Token> bos = special.bos ? special.bos : pipeline.find_added("<s>");
  const bool usually_adds_bos = kind != "gpt2" || read_pre_tokenizer(gguf).adds_bos;
  if (bos && is_set(gguf, "add_bos_token", usually_adds_bos)) pipeline.prefix = {*bos};
  if (!special.eos.empty() && is_set(gguf, "add_eos_token", false))
    pipeline.suffix = {special.eos.front()};
  return pipeline;
}

}  // namespace dtrans::tokenizer
