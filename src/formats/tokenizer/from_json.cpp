#include "formats/tokenizer/from_json.h"

#include "base/support/fail.h"
#include "base/support/file.h"
#include "base/support/json.h"
#include "base/support/signature.h"
#include "base/support/strings.h"
#include "base/support/text_file.h"
#include "base/support/utf8.h"
#include "formats/tokenizer/decoder.h"
#include "formats/tokenizer/steps.h"

namespace dtrans::tokenizer {
namespace {

namespace fs = std::filesystem;

Token read_id(const Json& id) { return static_cast<Token>(id.whole(0, kLargestId)); }

void read_vocabulary(const Json& vocabulary, const Decoder& decoder, Pipeline& pipeline) {
  const auto members = vocabulary.members();
  if (members.empty()) vocabulary.reject("has no tokens");
  for (const auto& [spelling, id] : members) {
    pipeline.bpe.add_token(spelling, read_id(id));
    pipeline.set_bytes(read_id(id), rewritten(decoder.rewrites, std::string(spelling)));
  }
  pipeline.drops_first_space = decoder.drops_first_space;
}

void add_token(Pipeline& pipeline, const std::string& content, Token token, const Json& flags) {
  pipeline.add(read_listed_token(content, token, flags));
}

void read_bpe(const Json& model, const Decoder& decoder, Pipeline& pipeline) {
  // Early files name no type; only BPE has merges.
  if (model["type"].string_or(model.has("merges") ? "BPE" : "") != "BPE")
    model["type"].unsupported("BPE");
  if (model["dropout"].number_or(0, 0, 1) != 0) model["dropout"].unsupported("null");
  for (const char* affix : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    if (!model[affix].string_or("").empty()) model[affix].unsupported("null");
  }
  read_vocabulary(model["vocab"], decoder, pipeline);
  for (const Json& merge : model["merges"].elements()) {
    const std::vector<Json> pair = merge.is_string() ? std::vector<Json>() : merge.elements();
    const bool is_added = pair.size() == 2
                              ? pipeline.bpe.add_merge(pair[0].string(), pair[1].string())
                              : pipeline.bpe.add_spaced_merge(merge.string());
    if (!is_added) merge.reject("is not two tokens that join into a token");
  }
  const Json unknown = model["unk_token"];
  pipeline.bpe.set_options({
      .byte_fallback = model["byte_fallback"].boolean_or(false),
      .ignore_merges = model["ignore_merges"].boolean_or(false),
      .fuse_unknown = model["fuse_unk"].boolean_or(false),
      .unknown = unknown.is_null() ? std::nullopt : pipeline.bpe.find(unknown.string()),
  });
}

void read_post_processor(const Json& post_processor, Pipeline& pipeline) {
  for (const Json& step : steps_of(post_processor, "processors")) {
    const std::string type = step["type"].string();
    if (type == "ByteLevel") continue;  // It only trims offsets.
    if (type != "TemplateProcessing") {
      step["type"].unsupported("the post-processors ByteLevel and TemplateProcessing");
    }
    std::vector<Token> prefix;
    std::vector<Token>* side = &prefix;
    for (const Json& piece : step["single"].elements()) {
      if (piece.has("Sequence")) {
        side = &pipeline.suffix;
        continue;
      }
      const Json special = step["special_tokens"][piece["SpecialToken"]["id"].string()];
      if (special.is_null()) special.reject("is missing");
      for (const Json& id : special["ids"].elements()) side->push_back(read_id(id));
    }
    pipeline.prefix.insert(pipeline.prefix.begin(), prefix.begin(), prefix.end());
  }
}

Pipeline from_tokenizer_json(const Json& root) {
  Pipeline pipeline;
  pipeline.set_stages(root);
  read_post_processor(root["post_processor"], pipeline);
  read_bpe(root["model"], read_decoder(root["decoder"]), pipeline);
  for (const Json& added : root["added_tokens"].elements()) {
    add_token(pipeline, added["content"].string(), read_id(added["id"]), added);
  }
  return pipeline;
}

void read_merges(const fs::path& file, Bpe& bpe) {
  const std::string text = replace_all(replace_all(read_text_file(file), "\r\n", "\n"), "\r", "\n");
  refuse_impostor(text, file, "a list of merges");
  std::size_t number = 1;
  for (std::size_t start = 0; start < text.size(); ++number) {
    const std::size_t end = std::min(text.find('\n', start), text.size());
    std::string_view line = std::string_view(text).substr(start, end - start);
    start = end + 1;
    line = line.substr(0, line.find_last_not_of(" \t") + 1);
    if (line.empty() || line.starts_with("#version") || bpe.add_spaced_merge(line)) continue;
    fail(ErrorKind::bad_input, "{}, line {}: {} is not two tokens that join into a token",
         quote_path(file), number, quote(line));
  }
}

// These two files do not say how to split text, so only GPT-2's way can be assumed.
Pipeline from_vocabulary_and_merges(const Json& vocabulary, const fs::path& merges,
                                    Folder& folder) {
  const Json config = read_if_present(folder, "tokenizer_config.json");
  if (!config["tokenizer_class"].string_or("GPT2").starts_with("GPT2")) {
    config["tokenizer_class"].unsupported(
        "GPT2Tokenizer from vocab.json; others need tokenizer.json");
  }
  Pipeline pipeline = from_byte_level_bpe(vocabulary, merges);
  pipeline.set_stages(Json::parse(
      fmt::format(R"({{"pre_tokenizer": {{"type": "ByteLevel", "add_prefix_space": {}}}}})",
                  config["add_prefix_space"].boolean_or(false)),
      merges));

  const Json no_flags = Json::parse("{}", merges);
  const std::string end_of_text = "<|endoftext|>";
  if (const auto token = pipeline.bpe.find(end_of_text)) {
    add_token(pipeline, end_of_text, *token, no_flags);
    if (config["add_bos_token"].boolean_or(false)) pipeline.prefix = {*token};
  }
  for (const auto& [content, id] : read_if_present(folder, "added_tokens.json").members()) {
    add_token(pipeline, std::string(content), read_id(id), no_flags);
  }
  for (const auto& [id, added] : config["added_tokens_decoder"].members()) {
    add_token(pipeline, added["content"].string(),
              read_id(Json::parse(id, "tokenizer_config.json")), added);
  }
  return pipeline;
}

}  // namespace

Json read_if_present(Folder& folder, const std::string& name) {
  const auto file = folder.find(name);
  return file ? Json::read(*file) : Json::parse("{}", name);
}

Pipeline from_byte_level_bpe(const Json& vocabulary, const fs::path& merges) {
  Pipeline pipeline;
  read_vocabulary(vocabulary, byte_level_decoder(), pipeline);
  read_merges(merges, pipeline.bpe);
  return pipeline;
}

Pipeline from_json(const fs::path& file, Folder& folder) {
  if (file.extension() == ".txt")
    return from_vocabulary_and_merges(Json::read(folder.require("vocab.json")), file, folder);
  const Json root = Json::read(file);
  if (root["model"].is_object() || file.filename() == "tokenizer.json")
    return from_tokenizer_json(root);
  return from_vocabulary_and_merges(root, folder.require("merges.txt"), folder);
}

}  // namespace dtrans::tokenizer
