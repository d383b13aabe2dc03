#include "formats/model/config.h"

#include <limits>

#include "base/support/fail.h"
#include "base/support/text_file.h"

namespace dtrans::model {
namespace {

// Configs spell "none" as null or as -1, and EOS as one id or as a list.
std::vector<Token> read_ids(const Json& value) {
  std::vector<Token> ids;
  if (value.is_null()) return ids;
  for (const Json& id : value.is_array() ? value.elements() : std::vector{value}) {
    const double number = id.number(-1, std::numeric_limits<Token>::max());
    if (number >= 0) ids.push_back(static_cast<Token>(number));
  }
  return ids;
}

}  // namespace

void require_false(const Json& flag) {
  if (flag.boolean_or(false)) flag.unsupported("false");
}

void require_runnable(const AttentionSpec& attention, const Json& heads) {
  if (const std::string problem = attention.problem(); !problem.empty()) heads.reject(problem);
}

std::size_t width_per_head(std::size_t width, std::size_t count, const Json& heads) {
  if (width % count != 0)
    heads.reject(fmt::format("is {}, which does not divide the width {}", count, width));
  return width / count;
}

bool is_tanh_gelu(std::string_view activation) {
  return activation == "gelu_new" || activation == "gelu_pytorch_tanh" || activation == "gelu_fast";
}

std::vector<Json> list_by_layer(const Json& list, const Spec& spec) {
  std::vector<Json> entries = list.elements();
  if (!list.is_null() && entries.size() != spec.layers.size())
    list.reject(fmt::format("must have an entry for each of the {} layers", spec.layers.size()));
  return entries;
}

std::vector<bool> read_layer_types(const Json& config, std::string_view other,
                                   const LayerTest& is_usually_other, const Spec& spec) {
  std::vector<bool> are_other;
  for (const Json& type : list_by_layer(config["layer_types"], spec)) {
    if (type.string() != other && type.string() != "full_attention")
      type.unsupported(fmt::format("the layer types full_attention and {}", other));
    are_other.push_back(type.string() == other);
  }
  while (are_other.size() < spec.layers.size())
    are_other.push_back(is_usually_other(are_other.size()));
  return are_other;
}

std::size_t read_window(const Json& config, std::size_t fallback) {
  return config["sliding_window"].whole_or(config.has("sliding_window") ? 0 : fallback, 1,
                                           kLongestDeclaredContext);
}

std::vector<bool> read_windows(const Json& config, std::size_t fallback,
                               const LayerTest& usually_slides, Spec& spec) {
  std::vector<bool> slides = read_layer_types(config, "sliding_attention", usually_slides, spec);
  for (std::size_t index = 0; index < slides.size(); ++index)
    spec.layers[index].attention.window = slides[index] ? read_window(config, fallback) : 0;
  return slides;
}

void default_context_to_window(const Json& config, Spec& spec) {
  if (const std::size_t window = read_window(config, kUsualWindow); window > 0)
    spec.default_context = std::min(spec.default_context, window);
}

Json text_config_of(const Json& config) {
  return config["text_config"].is_object() ? config["text_config"] : config;
}

SpecialTokens read_special_tokens(Folder& folder, const DefaultToken& default_token) {
  SpecialTokens special;
  for (const char* name : {"config.json", "generation_config.json"}) {
    const auto file = folder.find(name);
    if (!file) continue;
    const Json config = Json::read(*file);
    const auto ids_of = [&](const char* key) {
      const std::optional<Token> fallback = config.has(key) ? std::nullopt : default_token(config);
      return fallback ? std::vector{*fallback}
                      : read_ids((config.has(key) ? config : text_config_of(config))[key]);
    };
    if (const auto ids = ids_of("bos_token_id"); !ids.empty()) special.bos = ids.front();
    if (const auto ids = ids_of("eos_token_id"); !ids.empty()) special.eos = ids;
  }
  return special;
}

SamplingSettings read_sampling_settings(Folder& folder) {
  const auto file = folder.find("generation_config.json");
  if (!file) return {};
  const Json config = Json::read(*file);
  SamplingSettings settings;
  using Default = std::pair<const char*, std::string_view>;
  for (const auto& [key, usual] : {Default{"do_sample", "false"},
                                   {"temperature", "1"},
                                   {"top_k", "50"},
                                   {"top_p", "1"},
                                   {"min_p", "0"},
                                   {"typical_p", "1"},
                                   {"repetition_penalty", "1"},
                                   {"presence_penalty", "0"},
                                   {"frequency_penalty", "0"},
                                   {"no_repeat_ngram_size", "0"},
                                   {"num_beams", "1"}}) {
    const std::string value = config[key].text();
    const bool is_usual = value == usual || value == fmt::format("{}.0", usual);
    if (!config[key].is_null() && !is_usual) settings[key] = value;
  }
  return settings;
}

std::string read_chat_template(Folder& folder) {
  if (const auto file = folder.find("chat_template.jinja")) return read_text_file(*file);
  const auto file = folder.find("tokenizer_config.json");
  if (!file) return {};
  const Json templates = Json::read(*file)["chat_template"];
  if (!templates.is_array()) return templates.string_or("");
  for (const Json& named : templates.elements()) {
    if (named["name"].string() == "default") return named["template"].string();
  }
  return {};
}

}  // namespace dtrans::model
