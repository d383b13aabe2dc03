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

Spec read_qwen3_gguf(const model::Gguf& gguf, model::TensorList& tensors) {
  Spec spec = read_llama_like_gguf(gguf, tensors);
  for (LayerSpec& layer : spec.layers) layer.attention.qk_norm = true;
  return spec;
}

// The gains must move with the outputs that they scale.
Layer with_qk_norm(Layer layer, const LayerTensors& it, const char* query, const char* key) {
  const std::size_t head_size = it.layer.attention.head_size;
  layer.query_norm = with_neighbouring_pairs(it.vector(query, head_size), head_size);
  layer.key_norm = with_neighbouring_pairs(it.vector(key, head_size), head_size);
  return layer;
}

Layer open_qwen3_layer(const LayerTensors& it) {
  return with_qk_norm(open_llama_layer(it), it, "self_attn.q_norm", "self_attn.k_norm");
}

Layer open_qwen3_gguf_layer(const LayerTensors& it) {
  return with_qk_norm(open_neox_gguf_layer(it), it, "attn_q_norm", "attn_k_norm");
}

}  // namespace

Family qwen3() {
  return {.name = "qwen3",
          .read_config = read_qwen3_config,
          .checkpoint = llama_names(open_qwen3_layer),
          .read_gguf = read_qwen3_gguf,
          .open_gguf_layer = open_qwen3_gguf_layer};
}

}  // namespace dtrans::families
