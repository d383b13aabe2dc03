#include "formats/tokenizer/side_files.h"

#include <algorithm>
#include <array>

#include "base/support/strings.h"
#include "formats/tokenizer/from_json.h"

namespace dtrans::tokenizer {
namespace {

constexpr std::array<std::string_view, 7> kRoles = {
    "bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"};

ListedToken special_token(std::string content) {
  return {std::move(content), {.is_special = true}};
}

// A string, or an object with its flags.
ListedToken read_special(const Json& value) {
  if (!value.is_object()) return special_token(value.string_or(""));
  ListedToken listed = read_listed_token(value["content"].string(), 0, value);
  listed.added.is_special = true;
  listed.is_normalized = value["normalized"].boolean_or(false);
  return listed;
}

void read_specials(const Json& file, SideFiles& side) {
  for (const auto& [key, value] : file.members()) {
    if (key == "additional_special_tokens" || key == "extra_special_tokens") {
      if (value.is_object()) {
        for (const auto& [role, token] : value.members())
          side.named[std::string(role)] = read_special(token);
      } else {
        for (const Json& token : value.elements()) side.extra.push_back(read_special(token));
      }
    } else if (std::ranges::count(kRoles, key) > 0 ||
               (key.ends_with("_token") && value.is_string())) {
      side.named[std::string(key)] = read_special(value);
    }
  }
}

std::optional<TokenizerClass> read_class(const Json& config, const Json& model) {
  const std::string type = model["model_type"].string_or("");
  std::string name = config["tokenizer_class"].string_or(model["tokenizer_class"].string_or(""));
  if (name.ends_with("Fast")) name.resize(name.size() - 4);

  // For these two, transformers overrules what the files name.
  if (type == "mistral") return TokenizerClass::plain;
  if (type == "qwen2" && name != "LlamaTokenizer") return TokenizerClass::qwen2;

  if (name == "GPT2Tokenizer" || (name.empty() && type == "gpt2")) return TokenizerClass::gpt2;
  if (name == "Qwen2Tokenizer" || (name.empty() && type == "qwen3")) return TokenizerClass::qwen2;
  if (name == "LlamaTokenizer") return TokenizerClass::llama;
  return name.empty() ? std::nullopt : std::optional(TokenizerClass::plain);
}

void read_added_tokens_decoder(const Json& decoder, SideFiles& side) {
  for (const auto& [id, token] : decoder.members()) {
    const auto number = parse_number<std::size_t>(id);
    if (!number || *number > kLargestId) token.reject("is not under a token's id");
    side.added.push_back(
        read_listed_token(token["content"].string(), static_cast<Token>(*number), token));
  }
}

void read_added_tokens_file(const Json& file, SideFiles& side) {
  const std::vector<ListedToken> specials = side.special_tokens();
  for (const auto& [content, id] : file.members()) {
    const bool is_special = std::ranges::count(specials, content, &ListedToken::content) > 0;
    const auto token = static_cast<Token>(id.whole(0, kLargestId));
    side.added.push_back(
        {std::string(content), {.token = token, .is_special = is_special}, !is_special});
  }
}

}  // namespace

std::optional<SideFiles> SideFiles::read(Folder& folder) {
  const auto names = {"tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"};
  if (std::ranges::none_of(names, [&](const char* name) { return folder.has(name); }))
    return std::nullopt;

  SideFiles side{read_if_present(folder, "tokenizer_config.json")};
  side.tokenizer_class = read_class(side.config, read_if_present(folder, "config.json"));
  read_specials(side.config, side);

  // A config with this key was saved with all that the two older files say, and they are ignored.
  side.overrides_added = side.config.has("added_tokens_decoder");
  if (side.overrides_added) {
    read_added_tokens_decoder(side.config["added_tokens_decoder"], side);
  } else {
    read_specials(read_if_present(folder, "special_tokens_map.json"), side);
    read_added_tokens_file(read_if_present(folder, "added_tokens.json"), side);
  }
  std::ranges::sort(side.added, {},
                    [](const ListedToken& it) { return std::tie(it.added.token, it.content); });
  return side;
}

void SideFiles::add_defaults(TokenizerClass chosen) {
  const auto add = [&](std::initializer_list<const char*> roles, const char* content) {
    for (const char* role : roles) named.try_emplace(role, special_token(content));
  };
  switch (chosen) {
    case TokenizerClass::plain: break;
    case TokenizerClass::gpt2: add({"bos_token", "eos_token", "unk_token"}, "<|endoftext|>"); break;
    case TokenizerClass::qwen2:
      add({"eos_token", "unk_token", "pad_token"}, "<|endoftext|>");
      break;
    case TokenizerClass::llama:
      add({"bos_token"}, "<s>");
      add({"eos_token"}, "</s>");
      add({"unk_token"}, "<unk>");
      break;
  }
}

std::vector<ListedToken> SideFiles::special_tokens() const {
  std::vector<ListedToken> tokens;
  for (const std::string_view role : kRoles) {
    if (const auto found = named.find(std::string(role)); found != named.end())
      tokens.push_back(found->second);
  }
  for (const auto& [role, token] : named) {
    if (std::ranges::count(kRoles, role) == 0) tokens.push_back(token);
  }
  tokens.insert(tokens.end(), extra.begin(), extra.end());
  std::erase_if(tokens, [](const ListedToken& token) { return token.content.empty(); });
  return tokens;
}

}  // namespace dtrans::tokenizer
