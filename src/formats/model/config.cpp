#include "formats/model/config.h"

#include <limits>

#include "base/support/fail.h"
#include "base/support/text_file.h"

namespace dtrans::model {
namespace {

RopeScaling read_rope_scaling(const Json& rope) {
  const Json type = rope.has("type") && !rope.has("rope_type") ? rope["type"] : rope["rope_type"];
  const std::string name = rope.has("factor") ? type.string() : type.string_or("default");
  if (name == "default") return {};
  if (name != "linear" && name != "llama3") {
    type.unsupported("the rope_scaling types default, linear and llama3");
  }
  RopeScaling scaling{RopeScaling::Kind::linear, rope["factor"].number(1, 1e6)};
  if (name == "linear") return scaling;

  scaling.kind = RopeScaling::Kind::llama3;
  scaling.low_frequency_factor = rope["low_freq_factor"].number(1e-3, 1e6);
  scaling.high_frequency_factor =
      rope["high_freq_factor"].number(scaling.low_frequency_factor, 1e6);
  scaling.original_context = rope["original_max_position_embeddings"].number(1, 1e9);
  return scaling;
}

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

// transformers 5 gathers in `rope_parameters` what earlier versions kept in separate keys.
RopeSpec read_rope(const Json& config) {
  const Json rope = config[config["rope_scaling"].is_null() ? "rope_parameters" : "rope_scaling"];
  const auto setting = [&](const char* key) {
    if (rope.has(key)) return rope[key];
    return config["rope_parameters"].has(key) ? config["rope_parameters"][key] : config[key];
  };
  const RopeSpec spec{setting("rope_theta").number_or(10000, 1, 1e12), read_rope_scaling(rope)};
  const Json share = setting("partial_rotary_factor");
  if (share.number_or(1, 0, 1) != 1) share.unsupported("1");
  require_false(config["rope_interleaved"]);
  return spec;
}

void cap_context_at_window(const Json& config, Spec& spec) {
  constexpr std::size_t kDefaultWindow = 4096;
  const std::size_t window =
      config.has("sliding_window")
          ? config["sliding_window"].whole_or(kLongestDeclaredContext, 1, kLongestDeclaredContext)
          : kDefaultWindow;
  spec.context = std::min(spec.context, window);
}

SpecialTokens read_special_tokens(Folder& folder, const DefaultToken& default_token) {
  SpecialTokens special;
  for (const char* name : {"config.json", "generation_config.json"}) {
    const auto file = folder.find(name);
    if (!file) continue;
    const Json config = Json::read(*file);
    const auto ids_of = [&](const char* key) {
      const std::optional<Token> fallback = config.has(key) ? std::nullopt : default_token(config);
      return fallback ? std::vector{*fallback} : read_ids(config[key]);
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
