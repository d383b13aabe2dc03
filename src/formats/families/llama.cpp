// Llama: RMSNorm, RoPE, grouped-query attention (GQA) and a SwiGLU feed-forward.
#include "formats/families/llama.h"

#include <fmt/core.h>

namespace dtrans::families {
namespace {

struct LlamaNames {
  const char *attention_norm, *query, *key, *value, *attention_output;
  const char *feed_forward_norm, *gate, *up, *down;
};

Layer open_named(const LayerTensors& it, const LlamaNames& names) {
  const auto& [attention, feed_forward] = it.layer;
  const std::size_t width = it.spec.width;
  const std::size_t queries = attention.heads * attention.head_size;
  const std::size_t keys = attention.kv_heads * attention.head_size;
  return {
      .attention_norm = it.norm(names.attention_norm),
      .query = it.matrix(names.query, queries, width, attention.qkv_bias),
      .key = it.matrix(names.key, keys, width, attention.qkv_bias),
      .value = it.matrix(names.value, keys, width, attention.qkv_bias),
      .attention_output = it.matrix(names.attention_output, width, queries, attention.output_bias),
      .feed_forward_norm = it.norm(names.feed_forward_norm),
      .gate = it.matrix(names.gate, feed_forward.hidden, width, feed_forward.bias),
      .up = it.matrix(names.up, feed_forward.hidden, width, feed_forward.bias),
      .down = it.matrix(names.down, width, feed_forward.hidden, feed_forward.bias),
  };
}

Layer with_rope_pairs(Layer layer, const LayerTensors& it) {
  layer.query = with_neighbouring_pairs(layer.query, it.layer.attention.head_size);
  layer.key = with_neighbouring_pairs(layer.key, it.layer.attention.head_size);
  return layer;
}

// For this family alone, llama.cpp's converter has already made RoPE's pairs neighbours.
Layer open_llama_gguf_layer(const LayerTensors& it) {
  return open_named(it, {"attn_norm", "attn_q", "attn_k", "attn_v", "attn_output", "ffn_norm",
                         "ffn_gate", "ffn_up", "ffn_down"});
}

Spec read_llama_config(const Json& config) {
  Spec spec = read_llama_like_config(config);
  for (auto& [attention, feed_forward] : spec.layers) {
    attention.qkv_bias = attention.output_bias = config["attention_bias"].boolean_or(false);
    feed_forward.bias = config["mlp_bias"].boolean_or(false);
  }
  return spec;
}

}  // namespace

Spec read_llama_like_config(const Json& config, std::optional<std::size_t> default_head_size) {
  const std::string activation = config["hidden_act"].string_or("silu");
  if (activation != "silu" && activation != "swish")
    config["hidden_act"].unsupported("the activation silu");

  const Json heads = config["num_attention_heads"];
  const Json kv_heads = config["num_key_value_heads"];
  const std::size_t layers = config["num_hidden_layers"].whole(1, model::kMostLayers);
  Spec spec;
  spec.width = config["hidden_size"].whole(1, model::kLargestWidth);
  LayerSpec layer;
  model::AttentionSpec& attention = layer.attention;
  layer.feed_forward.hidden = config["intermediate_size"].whole(1, numerics::kLongestRow);
  attention.heads = heads.whole(1, model::kMostHeads);
  attention.kv_heads = kv_heads.whole_or(attention.heads, 1, attention.heads);
  if (attention.heads % attention.kv_heads != 0)
    kv_heads.reject(fmt::format("must divide the {} heads", attention.heads));
  if (!config["head_dim"].is_null()) {
    attention.head_size = config["head_dim"].whole(2, numerics::kLargestHead);
  } else {
    attention.head_size = default_head_size
                              ? *default_head_size
                              : model::width_per_head(spec.width, attention.heads, heads);
  }
  spec.vocabulary = config["vocab_size"].whole(1, model::kLargestVocabulary);
  spec.context =
      config["max_position_embeddings"].whole_or(2048, 1, model::kLongestDeclaredContext);
  spec.norm_epsilon = config["rms_norm_eps"].number_or(1e-6, 0, 1);
  spec.tied_head = config["tie_word_embeddings"].boolean_or(false);
  attention.rope = model::read_rope(config);
  model::require_runnable(attention, heads);
  spec.layers.assign(layers, layer);
  return spec;
}

Spec read_llama_like_gguf(const model::Gguf& gguf, model::TensorList& tensors) {
  Spec spec = model::read_common_keys(gguf, tensors);
  const std::string own = spec.architecture + ".";
  if (gguf.whole(own + "expert_count", 0, 1 << 20, 0) > 0)
    gguf.unsupported(own + "expert_count", "models without experts");
  spec.norm_epsilon = gguf.number(own + "attention.layer_norm_rms_epsilon", 0, 1);
  for (auto& [attention, feed_forward] : spec.layers) {
    attention.kv_heads =
        gguf.whole(own + "attention.head_count_kv", 1, attention.heads, attention.heads);
    attention.head_size =
        gguf.whole(own + "attention.key_length", 1, model::kLargestWidth, attention.head_size);
    attention.rope = model::read_rope(gguf, spec.architecture, attention.head_size);
    attention.qkv_bias = tensors.has("blk.0.attn_q.bias");
    attention.output_bias = tensors.has("blk.0.attn_output.bias");
    feed_forward.bias = tensors.has("blk.0.ffn_up.bias");
  }
  return spec;
}

Layer open_llama_layer(const LayerTensors& it) {
  return with_rope_pairs(
      open_named(it, {"input_layernorm", "self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj",
                      "self_attn.o_proj", "post_attention_layernorm", "mlp.gate_proj",
                      "mlp.up_proj", "mlp.down_proj"}),
      it);
}

Layer open_neox_gguf_layer(const LayerTensors& it) {
  return with_rope_pairs(open_llama_gguf_layer(it), it);
}

model::CheckpointNames llama_names(model::OpenLayer open_layer) {
  return {.token_embedding = "embed_tokens.weight",
          .layers = "layers",
          .open_layer = open_layer,
          .final_norm = "norm",
          .typical_matrix = "layers.0.mlp.up_proj.weight"};
}

Family llama() {
  return {.name = "llama",
          .read_config = read_llama_config,
          .checkpoint = llama_names(),
          .read_gguf = read_llama_like_gguf,
          .open_gguf_layer = open_llama_gguf_layer};
}

}  // namespace dtrans::families
