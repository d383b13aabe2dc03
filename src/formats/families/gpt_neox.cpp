// GPT-NeoX and Pythia: LayerNorm, partial RoPE, and attention beside a GELU feed-forward.
#include "formats/families/llama.h"

namespace dtrans::families {
namespace {

model::Activation read_gelu(const Json& key) {
  const std::string name = key.string_or("gelu");
  if (name == "gelu") return model::Activation::erf_gelu;
  if (!model::is_tanh_gelu(name))
    key.unsupported("the activations gelu, gelu_new, gelu_pytorch_tanh and gelu_fast");
  return model::Activation::gelu;
}

Spec read_neox_config(const Json& config) {
  Spec spec;
  spec.width = config["hidden_size"].whole(1, model::kLargestWidth);
  spec.vocabulary = config["vocab_size"].whole_or(50432, 1, model::kLargestVocabulary);
  spec.context =
      config["max_position_embeddings"].whole_or(2048, 1, model::kLongestDeclaredContext);
  spec.norm = model::NormKind::layer;
  spec.norm_epsilon = config["layer_norm_eps"].number_or(1e-5, 0, 1);
  spec.tied_head = config["tie_word_embeddings"].boolean_or(false);

  const Json heads = config["num_attention_heads"];
  LayerSpec layer;
  model::AttentionSpec& it = layer.attention;
  it.heads = it.kv_heads = heads.whole(1, model::kMostHeads);
  it.head_size = model::width_per_head(spec.width, it.heads, heads);
  it.qkv_bias = it.output_bias = config["attention_bias"].boolean_or(true);
  it.rope = model::read_rope(config, it.head_size, spec.context,
                             {config["rotary_emb_base"].number_or(10000, 1, 1e12),
                              config["rotary_pct"].number_or(0.25, 0, 1)});
  model::require_runnable(it, heads);
  spec.default_context = default_context_for(*it.rope);
  layer.feed_forward = {read_gelu(config["hidden_act"]),
                        config["intermediate_size"].whole(1, numerics::kLongestRow), true};
  layer.is_parallel = config["use_parallel_residual"].boolean_or(true);
  spec.layers.assign(config["num_hidden_layers"].whole(1, model::kMostLayers), layer);
  return spec;
}

// Each head has its query, its key and its value together.
Layer open_neox_layer(const LayerTensors& it) {
  const model::AttentionSpec& attention = it.layer.attention;
  const std::size_t width = it.spec.width;
  const std::size_t hidden = it.layer.feed_forward.hidden;
  const Affine qkv = it.matrix("attention.query_key_value", 3 * width, width, attention.qkv_bias);
  Layer layer{.attention_norm = it.norm("input_layernorm"),
              .query = share_of_each_head(qkv, attention.head_size, 0, 3),
              .key = share_of_each_head(qkv, attention.head_size, 1, 3),
              .value = share_of_each_head(qkv, attention.head_size, 2, 3),
              .attention_output = it.matrix("attention.dense", width, width, attention.output_bias),
              .feed_forward_norm = it.norm("post_attention_layernorm"),
              .up = it.matrix("mlp.dense_h_to_4h", hidden, width, true),
              .down = it.matrix("mlp.dense_4h_to_h", width, hidden, true)};
  make_pairs_neighbours(attention, layer);
  return layer;
}

// GGUF does not say which GELU. Pythia's is the exact one.
Spec read_neox_gguf(const model::Gguf& gguf, model::TensorList& tensors) {
  Spec spec = model::read_common_keys(gguf, tensors);
  spec.norm = model::NormKind::layer;
  spec.norm_epsilon = gguf.number("gptneox.attention.layer_norm_epsilon", 0, 1);
  for (LayerSpec& it : spec.layers) {
    it.attention.rope = model::read_rope(gguf, tensors, it.attention.head_size);
    it.attention.qkv_bias = it.attention.output_bias = tensors.has("blk.0.attn_qkv.bias");
    it.feed_forward = {model::Activation::erf_gelu, it.feed_forward.hidden, true};
    it.is_parallel = gguf.whole("gptneox.use_parallel_residual", 0, 1) == 1;
  }
  return spec;
}

Layer open_neox_fused_layer(const LayerTensors& it) {
  LlamaNames names = kGgufNames;
  names.qkv = "attn_qkv";
  return open_named(it, names);
}

}  // namespace

Family gpt_neox() {
  return {.name = "gpt_neox",
          .read_config = read_neox_config,
          .checkpoint = {.token_embedding = "embed_in.weight",
                         .layers = "layers",
                         .open_layer = open_neox_layer,
                         .final_norm = "final_layer_norm"},
          .gguf_name = "gptneox",
          .read_gguf = read_neox_gguf,
          .open_gguf_layer = open_neox_fused_layer};
}

}  // namespace dtrans::families
