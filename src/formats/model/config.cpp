#include "formats/model/config.h"

#include <algorithm>
#include <limits>

#include "base/numerics/block.h"
#include "base/support/fail.h"
#include "base/support/json.h"
#include "base/support/text_file.h"

namespace dtrans::model {
namespace {

using numerics::kLargestHead;
using numerics::kLongestRow;

void require_false(const Json& flag) {
  if (flag.boolean_or(false)) flag.unsupported("false");
}

void check_heads(const Shape& shape, const Json& heads) {
  if (const std::string problem = shape.problem_with_heads(); !problem.empty())
    heads.reject(problem);
}

std::size_t even_share(const Shape& shape, const Json& heads) {
  if (shape.width % shape.heads != 0) {
    heads.reject(
        fmt::format("is {}, which does not divide the width {}", shape.heads, shape.width));
  }
  return shape.width / shape.heads;
}

Shape read_gpt2(const Json& config) {
  // transformers takes either spelling, and the general one wins.
  const auto either = [&](const char* own, const char* general) {
    return config.has(general) ? config[general] : config[own];
  };
  const Json activation = config["activation_function"];
  const std::string name = activation.string_or("gelu_new");
  if (name != "gelu_new" && name != "gelu_pytorch_tanh" && name != "gelu_fast") {
    activation.unsupported("the activations gelu_new, gelu_pytorch_tanh and gelu_fast");
  }
  require_false(config["add_cross_attention"]);

  const Json heads = either("n_head", "num_attention_heads");
  Shape shape;
  shape.layers = either("n_layer", "num_hidden_layers").whole_or(12, 1, kMostLayers);
  shape.width = either("n_embd", "hidden_size").whole_or(768, 1, kLargestWidth);
  shape.hidden = config["n_inner"].whole_or(4 * shape.width, 1, kLongestRow);
  shape.heads = shape.kv_heads = heads.whole_or(12, 1, kMostHeads);
  shape.head_size = even_share(shape, heads);
  shape.vocabulary = config["vocab_size"].whole_or(50257, 1, kLargestVocabulary);
  shape.context =
      either("n_positions", "max_position_embeddings").whole_or(1024, 1, kLongestDeclaredContext);
  shape.make_gpt2();
  shape.norm_epsilon = config["layer_norm_epsilon"].number_or(1e-5, 0, 1);
  shape.scores_over_root_head_size = config["scale_attn_weights"].boolean_or(true);
  shape.scores_over_layer_number = config["scale_attn_by_inverse_layer_idx"].boolean_or(false);
  shape.tied_head = config["tie_word_embeddings"].boolean_or(true);
  check_heads(shape, heads);
  return shape;
}

RotaryScaling read_rotary_scaling(const Json& rope) {
  const Json type = rope.has("type") && !rope.has("rope_type") ? rope["type"] : rope["rope_type"];
  const std::string name = rope.has("factor") ? type.string() : type.string_or("default");
  if (name == "default") return {};
  if (name != "linear" && name != "llama3") {
    type.unsupported("the rope_scaling types default, linear and llama3");
  }
  RotaryScaling scaling{RotaryScaling::Kind::linear, rope["factor"].number(1, 1e6)};
  if (name == "linear") return scaling;

  scaling.kind = RotaryScaling::Kind::llama3;
  scaling.low_frequency_factor = rope["low_freq_factor"].number(1e-3, 1e6);
  scaling.high_frequency_factor =
      rope["high_freq_factor"].number(scaling.low_frequency_factor, 1e6);
  scaling.original_context = rope["original_max_position_embeddings"].number(1, 1e9);
  return scaling;
}

// transformers 5 gathers in `rope_parameters` what earlier versions kept in separate keys.
void read_rotary(const Json& config, Shape& shape) {
  const Json rope = config[config["rope_scaling"].is_null() ? "rope_parameters" : "rope_scaling"];
  const auto setting = [&](const char* key) {
    if (rope.has(key)) return rope[key];
    return config["rope_parameters"].has(key) ? config["rope_parameters"][key] : config[key];
  };
  shape.rotary_base = setting("rope_theta").number_or(10000, 1, 1e12);
  shape.rotary_scaling = read_rotary_scaling(rope);
  const Json share = setting("partial_rotary_factor");
  if (share.number_or(1, 0, 1) != 1) share.unsupported("1");
  require_false(config["rope_interleaved"]);
}

// Within its window, sliding-window attention is plain attention, so the window caps the context.
std::size_t read_window(const Json& config, const std::string& architecture) {
  const bool slides = architecture == "mistral" ||
                      (architecture == "qwen2" && config["use_sliding_window"].boolean_or(false));
  if (!slides) return kLongestDeclaredContext;
  if (!config.has("sliding_window")) return 4096;
  return config["sliding_window"].whole_or(kLongestDeclaredContext, 1, kLongestDeclaredContext);
}

Shape read_llama(const Json& config, const std::string& architecture) {
  const std::string activation = config["hidden_act"].string_or("silu");
  if (activation != "silu" && activation != "swish") {
    config["hidden_act"].unsupported("the activation silu");
  }
  const Json heads = config["num_attention_heads"];
  Shape shape;
  shape.layers = config["num_hidden_layers"].whole(1, kMostLayers);
  shape.width = config["hidden_size"].whole(1, kLargestWidth);
  shape.hidden = config["intermediate_size"].whole(1, kLongestRow);
  shape.heads = heads.whole(1, kMostHeads);
  shape.kv_heads = config["num_key_value_heads"].whole_or(shape.heads, 1, shape.heads);
  if (shape.heads % shape.kv_heads != 0) {
    config["num_key_value_heads"].reject(fmt::format("must divide the {} heads", shape.heads));
  }
  shape.head_size = config["head_dim"].is_null() ? even_share(shape, heads)
                                                 : config["head_dim"].whole(2, kLargestHead);
  shape.vocabulary = config["vocab_size"].whole(1, kLargestVocabulary);
  shape.context = std::min<std::size_t>(
      config["max_position_embeddings"].whole_or(2048, 1, kLongestDeclaredContext),
      read_window(config, architecture));
  shape.norm_epsilon = config["rms_norm_eps"].number_or(1e-6, 0, 1);
  shape.qkv_bias = architecture == "qwen2";
  if (architecture == "llama") {
    shape.qkv_bias = shape.attention_output_bias = config["attention_bias"].boolean_or(false);
    shape.feed_forward_bias = config["mlp_bias"].boolean_or(false);
  }
  shape.tied_head = config["tie_word_embeddings"].boolean_or(false);
  read_rotary(config, shape);
  check_heads(shape, heads);
  return shape;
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

Shape read_shape(Folder& folder) {
  const Json config = Json::read(folder.require("config.json"));
  if (!config["quantization_config"].is_null()) {
    config["quantization_config"].unsupported("checkpoints in f32, f16 and bf16");
  }
  const std::string& architecture = config["model_type"].string();
  Shape shape;
  if (architecture == "gpt2") {
    shape = read_gpt2(config);
  } else if (architecture == "llama" || architecture == "qwen2" || architecture == "mistral") {
    shape = read_llama(config, architecture);
  } else {
    config["model_type"].unsupported("gpt2, llama, qwen2 and mistral");
  }
  shape.architecture = architecture;
  return shape;
}

SpecialTokens read_special_tokens(Folder& folder) {
  constexpr Token kGpt2EndOfText = 50256;
  SpecialTokens special;
  for (const char* name : {"config.json", "generation_config.json"}) {
    const auto file = folder.find(name);
    if (!file) continue;
    const Json config = Json::read(*file);
    const auto ids_of = [&](const char* key) {
      const bool is_default = !config.has(key) && config["model_type"].string_or("") == "gpt2";
      return is_default ? std::vector{kGpt2EndOfText} : read_ids(config[key]);
    };
    if (const auto ids = ids_of("bos_token_id"); !ids.empty()) special.bos = ids.front();
    if (const auto ids = ids_of("eos_token_id"); !ids.empty()) special.eos = ids;
  }
  return special;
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
