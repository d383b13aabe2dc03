#include "formats/families/registry.h"

#include <family_list.h>
#include <fmt/format.h>

#include <algorithm>

#include "formats/families/family.h"

namespace dtrans::families {

#define DTRANS_DECLARE(name) Family name();
DTRANS_EACH_FAMILY(DTRANS_DECLARE)

namespace {

using Families = std::vector<Family>;

Families all_families() {
#define DTRANS_LIST(name) name(),
  return {DTRANS_EACH_FAMILY(DTRANS_LIST)};
}

std::optional<Family> find_family(const Families& families, std::string_view name) {
  const auto found = std::ranges::find_if(families, [&](const Family& it) {
    return name == it.name || (name == it.other_name && !name.empty());
  });
  return found == families.end() ? std::nullopt : std::optional(*found);
}

// Such as "gpt2, llama and qwen2".
std::string names_of(const Families& families) {
  std::vector<std::string_view> names;
  for (const Family& family : families) names.push_back(family.name);
  return fmt::format("{} and {}", fmt::join(names.begin(), names.end() - 1, ", "), names.back());
}

std::pair<Family, Spec> read_config(Folder& folder) {
  const Json config = Json::read(folder.require("config.json"));
  if (!config["quantization_config"].is_null())
    config["quantization_config"].unsupported("checkpoints in f32, f16 and bf16");
  const Families families = all_families();
  const std::optional<Family> family = find_family(families, config["model_type"].string());
  if (!family) config["model_type"].unsupported(names_of(families));
  Spec spec = family->read_config(model::text_config_of(config));
  spec.architecture = config["model_type"].string();
  if (config.has("text_config"))
    spec.tied_head = config["tie_word_embeddings"].boolean_or(spec.tied_head);
  return {*family, std::move(spec)};
}

}  // namespace

Spec read_spec(Folder& folder) { return read_config(folder).second; }

model::Model open_model(Folder& folder, const model::Amend& amend) {
  const auto [family, spec] = read_config(folder);
  return model::open_checkpoint(folder, spec, family.checkpoint, amend);
}

model::Model open_model(const model::Gguf& gguf) {
  Families families = all_families();
  std::erase_if(families, [](const Family& family) { return family.read_gguf == nullptr; });
  for (Family& it : families) {
    it.name = it.gguf_name.empty() ? it.name : it.gguf_name;
    it.other_name = {};
  }
  const std::optional<Family> family = find_family(families, gguf.string("general.architecture"));
  if (!family) gguf.unsupported("general.architecture", names_of(families));

  model::TensorList tensors(gguf.tensors(), quote_path(gguf.path()));
  const Spec spec = family->read_gguf(gguf, tensors);
  return model::open_gguf_tensors(gguf, tensors, spec, family->open_gguf_layer,
                                  family->gguf_final_norm);
}

model::SpecialTokens read_special_tokens(Folder& folder) {
  return model::read_special_tokens(folder, [](const Json& config) {
    const auto family = find_family(all_families(), config["model_type"].string_or(""));
    return family ? family->default_special_token : std::nullopt;
  });
}

}  // namespace dtrans::families
