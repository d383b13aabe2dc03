// Gemma 4: Gemma 3 with wider heads where it does not slide, normed values, layers that share a KV
// cache, and inputs to each layer.
#include "base/support/strings.h"
#include "formats/families/gemma.h"

namespace dtrans::families {
namespace {

// Each of the last `shared` layers attends to the last layer before those that slides as it does.
// False if there is none, or its heads differ.
bool set_gemma4_traits(std::size_t shared, Spec& spec) {
  std::map<std::size_t, std::size_t> last_by_window;
  for (std::size_t index = 0; index < spec.layers.size(); ++index) {
    spec.layers[index].scales_output = true;
    model::AttentionSpec& it = spec.layers[index].attention;
    it.score_scale = 1;
    it.value_norm = true;
    if (index + shared < spec.layers.size()) {
      last_by_window[it.window] = index;
      continue;
    }
    if (!last_by_window.contains(it.window)) return false;
    it.kv_layer = last_by_window[it.window];
    const model::AttentionSpec& source = spec.layers[*it.kv_layer].attention;
    if (source.head_size != it.head_size || source.kv_heads != it.kv_heads) return false;
  }
  return true;
}

constexpr std::string_view kNothingToShare = "leaves a layer with no cache of its kind to share";

// Newer configs list the layers whose heads differ. Older ones have keys for all that do not slide.
void read_heads(const Json& config, std::size_t index, bool slides, model::AttentionSpec& it) {
  it.keys_are_values = !slides && config["attention_k_eq_v"].boolean_or(false);
  if (!slides && !config.has("per_layer_config")) {
    it.head_size = config["global_head_dim"].whole_or(512, 2, numerics::kLargestHead);
    if (it.keys_are_values)
      it.kv_heads = config["num_global_key_value_heads"].whole_or(it.kv_heads, 1, it.heads);
  }
  for (const auto& [number, own] : config["per_layer_config"].members()) {
    if (parse_number<std::size_t>(number) != index) continue;
    for (const auto& [key, value] : own.members()) {
      if (key != "head_dim" && key != "num_key_value_heads")
        value.unsupported("head_dim and num_key_value_heads for single layers");
    }
    it.head_size = own["head_dim"].whole_or(it.head_size, 2, numerics::kLargestHead);
    it.kv_heads = own["num_key_value_heads"].whole_or(it.kv_heads, 1, it.heads);
  }
}

void require_plain_text_model(const Json& config, const Spec& spec) {
  model::require_false(config["enable_moe_block"]);
  if (config["use_bidirectional_attention"].string_or("vision") != "vision")
    config["use_bidirectional_attention"].unsupported("null and vision");
  const Json vocabulary = config["vocab_size_per_layer_input"];
  if (spec.layer_inputs > 0 && vocabulary.whole_or(262144, 1, 1 << 30) != spec.vocabulary)
    vocabulary.unsupported("the same as vocab_size");
  if (config["rope_parameters"]["full_attention"].is_null())
    config["rope_parameters"].reject("must have full_attention and sliding_attention");
  if (spec.layers.back().attention.window > 0)
    config["layer_types"].reject("must end with full_attention");
}

std::size_t most_layer_inputs(const Spec& spec) {
  return numerics::kLongestRow / spec.layers.size() / numerics::kBlock * numerics::kBlock;
}

Spec read_gemma4_config(const Json& config) {
  Spec spec = read_gemma_config(config, 262144);
  const std::size_t layers = spec.layers.size();
  spec.layer_inputs =
      config["hidden_size_per_layer_input"].whole_or(256, 0, most_layer_inputs(spec));
  const std::vector<bool> slides = model::read_windows(
      config, 512,
      [&](std::size_t layer) { return (layer + 1) % kGemmaPeriod != 0 && layer + 1 < layers; },
      spec);
  require_plain_text_model(config, spec);
  const std::size_t shared = config["num_kv_shared_layers"].whole_or(0, 0, layers);
  for (std::size_t index = 0; index < layers; ++index) {
    model::AttentionSpec& it = spec.layers[index].attention;
    read_heads(config, index, slides[index], it);
    const Json rope =
        config["rope_parameters"][slides[index] ? "sliding_attention" : "full_attention"];
    it.rope = model::read_rope(config, rope, it.head_size, spec.context, {});
    model::require_runnable(it, config["num_attention_heads"]);
    if (index + shared >= layers && config["use_double_wide_mlp"].boolean_or(false))
      spec.layers[index].feed_forward.hidden =
          2 * config["intermediate_size"].whole(1, numerics::kLongestRow / 2);
  }
  if (!set_gemma4_traits(shared, spec)) config["num_kv_shared_layers"].reject(kNothingToShare);
  return spec;
}

// Checkpoints also hold keys and values for the layers that share them, which nothing uses.
void skip_unused(const LayerTensors& it, const LlamaNames& names) {
  if (!it.layer.attention.kv_layer) return;
  for (const char* name : {names.key, names.value, names.key_norm})
    it.tensors.skip(it.prefix + name + ".");
}

model::InputBranch open_input_branch(const LayerTensors& it, const char* up, const char* down,
                                     const char* norm) {
  const std::size_t inputs = it.spec.layer_inputs;
  if (inputs == 0) return {};
  return {it.matrix(up, inputs, it.spec.width, false),
          it.matrix(down, it.spec.width, inputs, false), it.vector(norm, it.spec.width)};
}

Layer open_gemma4_layer(const LayerTensors& it) {
  Layer layer = open_gemma_layer(it);
  skip_unused(it, kLlamaNames);
  layer.input = open_input_branch(it, "per_layer_input_gate", "per_layer_projection",
                                  "post_per_layer_input_norm");
  layer.output_scale = it.tensor("layer_scalar", {1});
  return layer;
}

Spec read_gemma4_gguf(const model::Gguf& gguf, model::TensorList& tensors) {
  Spec spec = read_gemma_gguf(gguf, tensors);
  spec.layer_inputs =
      gguf.whole("gemma4.embedding_length_per_layer_input", 0, most_layer_inputs(spec), 0);
  for (std::size_t index = 0; index < spec.layers.size(); ++index) {
    model::AttentionSpec& it = spec.layers[index].attention;
    it.keys_are_values = !tensors.has("blk." + std::to_string(index) + ".attn_v.weight");
    if (it.window == 0) continue;
    it.head_size = gguf.whole("gemma4.attention.key_length_swa", 2, numerics::kLargestHead);
    if (gguf.whole("gemma4.rope.dimension_count_swa", 0, 1 << 20, it.head_size) != it.head_size)
      gguf.unsupported("gemma4.rope.dimension_count_swa", "rotating the whole head");
  }
  const std::string key = "gemma4.attention.shared_kv_layers";
  if (!set_gemma4_traits(gguf.whole(key, 0, spec.layers.size(), 0), spec))
    gguf.reject(key, kNothingToShare);
  return spec;
}

Layer open_gemma4_gguf_layer(const LayerTensors& it) {
  Layer layer = open_neox_gguf_layer(it);
  skip_unused(it, kGgufNames);
  layer.input = open_input_branch(it, "inp_gate", "proj", "post_norm");
  if (it.has("layer_output_scale.weight")) layer.output_scale = it.vector("layer_output_scale", 1);
  return layer;
}

}  // namespace

Family gemma4() {
  model::CheckpointNames names = llama_names(open_gemma4_layer);
  names.layer_inputs = {"embed_tokens_per_layer", "per_layer_model_projection",
                        "per_layer_projection_norm"};
  return {.name = "gemma4",
          .other_name = "gemma4_text",
          .read_config = read_gemma4_config,
          .checkpoint = names,
          .read_gguf = read_gemma4_gguf,
          .open_gguf_layer = open_gemma4_gguf_layer};
}

}  // namespace dtrans::families
