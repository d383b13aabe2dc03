// Qwen3: Llama with QK norm, and heads whose size does not follow from the width.
#include "formats/families/llama.h"

namespace dtrans::families {
namespace {

Spec read_qwen3_config(const Json& config) {
  Spec spec = read_llama_like_config(config, /*default_head_size=*/128);
  for (LayerSpec& layer : spec.layers) {
    model::AttentionSpec& attention = layer.attention;
    attention.qk_norm = true;
    attention.qkv_bias = attention.output_bias = config["attention_bias"].boolean_or(false);
  }
  if (config["use_sliding_window"].boolean_or(false)) model::cap_context_at_window(config, spec);
  return spec;
}

// The gains must move with the outputs that they scale.
Layer open_qwen3_layer(const LayerTensors& it) {
  const std::size_t head_size = it.layer.attention.head_size;
  Layer layer = open_llama_layer(it);
  layer.query_norm = with_neighbouring_pairs(it.vector("self_attn.q_norm", head_size), head_size);
  layer.key_norm = with_neighbouring_pairs(it.vector("self_attn.k_norm", head_size), head_size);
  return layer;
}

}  // namespace

Family qwen3() {
  return {.name = "qwen3",
          .read_config = read_qwen3_config,
          .checkpoint = llama_names(open_qwen3_layer)};
}

}  // namespace dtrans::families
