#include "formats/tokenizer/auto_tokenizer.h"

#include <unordered_map>

#include "base/support/fail.h"
#include "base/support/strings.h"
#include "formats/tokenizer/from_json.h"
#include "formats/tokenizer/known_stages.h"
#include "formats/tokenizer/sentencepiece.h"

namespace dtrans::tokenizer {
namespace {

// The added tokens, taken out of a pipeline while its stages change and more are added.
class AddedList {
 public:
  explicit AddedList(Pipeline& pipeline) : pipeline_(pipeline), next_(pipeline.token_bytes.size()) {
    for (AddedTokens* from :
         {&pipeline.added_before_normalizing, &pipeline.added_after_normalizing}) {
      const bool is_normalized = from == &pipeline.added_after_normalizing;
      for (const auto& [content, added] : from->all())
        put({std::string(pipeline.bytes_of(added.token)), added, is_normalized});
      *from = {};
    }
  }

  [[nodiscard]] std::optional<Token> find(const std::string& content) const {
    const auto found = places_.find(content);
    if (found != places_.end()) return tokens_[found->second].added.token;
    const std::optional<Token> unknown = pipeline_.bpe.options().unknown;
    return unknown && pipeline_.bytes_of(*unknown) == content ? unknown
                                                              : pipeline_.bpe.find(content);
  }

  // As in the `tokenizers` package, a new token gets the next free id, whichever it came with.
  void add(ListedToken token, bool overrides) {
    if (token.content.empty() || (!overrides && places_.contains(token.content))) return;
    const std::optional<Token> known = find(token.content);
    if (!known && next_ > kLargestId)
      fail(ErrorKind::limit, "the tokenizer has more than the limit of {} tokens", kLargestId + 1);
    token.added.token = known ? *known : static_cast<Token>(next_++);
    put(token);
  }

  void put(const ListedToken& token) {
    const auto [place, is_new] = places_.try_emplace(token.content, tokens_.size());
    if (is_new) tokens_.emplace_back();
    tokens_[place->second] = token;
  }

  void make_special(const std::string& content) {
    if (places_.contains(content)) tokens_[places_.at(content)].added.is_special = true;
  }

  void stop_normalizing() {
    for (ListedToken& token : tokens_) token.is_normalized = false;
  }

  void put_back() {
    for (const ListedToken& token : tokens_) pipeline_.add(token);
  }

 private:
  Pipeline& pipeline_;
  std::size_t next_;
  std::vector<ListedToken> tokens_;
  std::unordered_map<std::string, std::size_t> places_;
};

enum class MainFile { tokenizer_json, vocabulary, sentencepiece };

// Only a tokenizer.json says how to split text. Without one, the class has to.
TokenizerClass class_for(MainFile kind, const SideFiles& side) {
  if (kind != MainFile::vocabulary) return side.tokenizer_class.value_or(TokenizerClass::plain);
  const TokenizerClass chosen = side.tokenizer_class.value_or(TokenizerClass::gpt2);
  if (chosen == TokenizerClass::gpt2 || chosen == TokenizerClass::qwen2) return chosen;
  side.config["tokenizer_class"].unsupported(
      "GPT2Tokenizer and Qwen2Tokenizer from vocab.json; others need tokenizer.json");
}

Pipeline read_main_file(MainFile kind, const std::filesystem::path& file, Folder& folder,
                        TokenizerClass chosen, const Json& config) {
  if (kind == MainFile::tokenizer_json) return from_json(file, folder);
  if (kind == MainFile::sentencepiece) {
    return from_sentencepiece(File(file), {.marks_start_only = !config["legacy"].boolean_or(true),
                                           .merges_by_id = chosen == TokenizerClass::llama});
  }
  Pipeline pipeline = from_byte_level_bpe(Json::read(file), folder.require("merges.txt"));
  const bool is_qwen2 = chosen == TokenizerClass::qwen2;
  pipeline.set_stages(
      Json::parse(stages_for(is_qwen2 ? PreTokenizerType::qwen2 : PreTokenizerType::gpt2), file));
  return pipeline;
}

// LlamaTokenizer keeps only the tokens and the merges of its file.
void rebuild_as_llama(Pipeline& pipeline, const Json& config) {
  const bool adds_space = config["add_prefix_space"].boolean_or(true);
  const char* const scheme = config["legacy"].boolean_or(false) ? "always" : "first";
  pipeline.set_stages(Json::parse(metaspace_stages(adds_space ? scheme : "never"), "the stages"));
  pipeline.drops_first_space = adds_space;
  pipeline.bpe.set_options({.byte_fallback = true, .fuse_unknown = true});
}

// transformers 5 rebuilds these classes' other stages too, and so loses SmolLM's rule for digits.
// We keep those: they are what the model was trained with.
void set_prefix_space(Pipeline& pipeline, bool adds_space) {
  const auto setting = [](bool value) { return fmt::format(R"("add_prefix_space":{})", value); };
  pipeline.set_stages(Json::parse(
      replace_all(pipeline.stages, setting(!adds_space), setting(adds_space)), "the stages"));
}

void add_listed_tokens(AddedList& added, const SideFiles& side, std::size_t renamable) {
  for (const ListedToken& token : side.added) {
    const bool renames =
        static_cast<std::size_t>(token.added.token) < renamable && !added.find(token.content);
    if (renames && !token.content.empty()) {
      added.put(token);
    } else {
      added.add(token, side.overrides_added);
    }
  }
  for (const ListedToken& token : side.special_tokens()) added.add(token, false);
  for (const auto& [role, token] : side.named) added.make_special(token.content);
}

}  // namespace

Pipeline from_folder(const std::filesystem::path& file, Folder& folder, SideFiles side) {
  const MainFile kind = file.filename() == "tokenizer.json" ? MainFile::tokenizer_json
                        : file.filename() == "vocab.json"   ? MainFile::vocabulary
                                                            : MainFile::sentencepiece;
  const bool is_sentencepiece = kind == MainFile::sentencepiece;
  const Json config = side.config;
  TokenizerClass chosen = class_for(kind, side);
  Pipeline pipeline = read_main_file(kind, file, folder, chosen, config);

  // Many configs name LlamaTokenizer for a tokenizer of GPT-2's kind.
  if (chosen == TokenizerClass::llama &&
      pipeline.stages.find(R"("ByteLevel")") != std::string::npos)
    chosen = TokenizerClass::plain;
  pipeline.has_default_specials =
      !side.named.contains("bos_token") && !side.named.contains("eos_token");
  side.add_defaults(is_sentencepiece ? TokenizerClass::llama : chosen);

  AddedList added(pipeline);
  if (chosen == TokenizerClass::llama) {
    rebuild_as_llama(pipeline, config);
  } else if (chosen != TokenizerClass::plain) {
    set_prefix_space(pipeline, config["add_prefix_space"].boolean_or(false));
  }
  // SentencePiece models keep spare pieces, to which the side files may give new spellings.
  const bool renames = is_sentencepiece && chosen == TokenizerClass::plain;
  add_listed_tokens(added, side, renames ? pipeline.token_bytes.size() : 0);
  if (is_sentencepiece && (renames || !side.overrides_added)) added.stop_normalizing();
  added.put_back();

  const auto id_of = [&](const char* role) {
    return side.named.contains(role) ? added.find(side.named.at(role).content) : std::nullopt;
  };
  pipeline.bos = id_of("bos_token");
  pipeline.eos = id_of("eos_token");
  pipeline.splits_specials = config["split_special_tokens"].boolean_or(false);

  // A tokenizer.json's own post-processor counts over these two keys.
  if (kind != MainFile::tokenizer_json) {
    pipeline.prefix.clear();
    if (pipeline.bos && config["add_bos_token"].boolean_or(false))
      pipeline.prefix = {*pipeline.bos};
    if (pipeline.eos && config["add_eos_token"].boolean_or(false))
      pipeline.suffix = {*pipeline.eos};
  }
  return pipeline;
}

}  // namespace dtrans::tokenizer
