// Llama: RMSNorm, RoPE, grouped-query attention (GQA) and a SwiGLU feed-forward.
#include "formats/families/llama.h"

#include <fmt/core.h>

namespace dtrans::families {
namespace {

// With a gate, each head's query is followed by its gate.
void open_projections(const LayerTensors& it, const LlamaNames& names, Layer& layer) {
  const model::AttentionSpec& own = it.layer.attention;
  const std::size_t queries = own.heads * own.head_size;
  const std::size_t keys = own.kv_heads * own.head_size;
  const auto matrix = [&](const char* name, std::size_t outputs) {
    return it.matrix(name, outputs, it.spec.width, own.qkv_bias);
  };
  if (names.qkv != nullptr) {
    const Affine qkv = matrix(names.qkv, queries + 2 * keys);
    layer.query = output_slice(qkv, 0, queries);
    layer.key = output_slice(qkv, queries, keys);
    layer.value = output_slice(qkv, queries + keys, keys);
    return;
  }
  layer.query = matrix(names.query, own.output_gate ? 2 * queries : queries);
  if (own.output_gate) {
    layer.output_gate = share_of_each_head(layer.query, own.head_size, 1, 2);
    layer.query = share_of_each_head(layer.query, own.head_size, 0, 2);
  }
  if (own.kv_layer) return;
  layer.key = matrix(names.key, keys);
  layer.value = own.keys_are_values ? layer.key : matrix(names.value, keys);
}

void open_attention(const LayerTensors& it, const LlamaNames& names, Layer& layer) {
  const model::AttentionSpec& own = it.layer.attention;
  open_projections(it, names, layer);
  layer.attention_output =
      it.matrix(names.attention_output, it.spec.width, own.heads * own.head_size, own.output_bias);
  if (own.qk_norm != model::QkNorm::none) {
    const bool spans = own.qk_norm == model::QkNorm::all_heads;
    layer.query_norm = it.vector(names.query_norm, (spans ? own.heads : 1) * own.head_size);
    if (!own.kv_layer)
      layer.key_norm = it.vector(names.key_norm, (spans ? own.kv_heads : 1) * own.head_size);
  }
  if (!names.has_neighbouring_pairs) make_pairs_neighbours(own, layer);
}

void open_feed_forward(const LayerTensors& it, const LlamaNames& names, Layer& layer) {
  const model::FeedForwardSpec& own = it.layer.feed_forward;
  const std::size_t width = it.spec.width;
  if (own.is_gated() && names.gate == nullptr) {
    const Affine both = it.matrix(names.up, 2 * own.hidden, width, own.bias);
    layer.gate = output_slice(both, 0, own.hidden);
    layer.up = output_slice(both, own.hidden, own.hidden);
  } else {
    if (own.is_gated()) layer.gate = it.matrix(names.gate, own.hidden, width, own.bias);
    layer.up = it.matrix(names.up, own.hidden, width, own.bias);
  }
  layer.down = it.matrix(names.down, width, own.hidden, own.bias);
}

void require_activation(const Json& config, model::Activation activation) {
  const bool is_gelu = activation == model::Activation::geglu;
  const Json key = config[is_gelu ? "hidden_activation" : "hidden_act"];
  const std::string usual = is_gelu ? "gelu_pytorch_tanh" : "silu";
  const std::string name = key.string_or(usual);
  if (name != usual && name != (is_gelu ? "gelu_new" : "swish"))
    key.unsupported("the activation " + usual);
}

Spec read_llama_config(const Json& config) {
  Spec spec = read_llama_like_config(config);
  read_biases(config, true, spec);
  return spec;
}

}  // namespace

Spec read_llama_like_config(const Json& config, const LlamaDefaults& defaults) {
  const auto size = [](const Json& key, std::size_t fallback, std::size_t most) {
    return fallback > 0 ? key.whole_or(fallback, 1, most) : key.whole(1, most);
  };
  require_activation(config, defaults.activation);
  const Json heads = config["num_attention_heads"];
  const Json kv_heads = config["num_key_value_heads"];
  const std::size_t layers = config["num_hidden_layers"].whole(1, model::kMostLayers);
  Spec spec;
  spec.width = config["hidden_size"].whole(1, model::kLargestWidth);
  LayerSpec layer;
  model::AttentionSpec& attention = layer.attention;
  layer.feed_forward = {defaults.activation,
                        config[defaults.hidden_key].whole(1, numerics::kLongestRow)};
  attention.heads = size(heads, defaults.heads, model::kMostHeads);
  const bool has_default = defaults.kv_heads > 0 && !config.has("num_key_value_heads");
  attention.kv_heads =
      size(kv_heads, has_default ? defaults.kv_heads : attention.heads, attention.heads);
  if (attention.heads % attention.kv_heads != 0)
    kv_heads.reject(fmt::format("must divide the {} heads", attention.heads));
  attention.head_size =
      config["head_dim"].is_null() && defaults.head_size == 0
          ? model::width_per_head(spec.width, attention.heads, heads)
          : config["head_dim"].whole_or(defaults.head_size, 2, numerics::kLargestHead);
  spec.vocabulary = size(config["vocab_size"], defaults.vocabulary, model::kLargestVocabulary);
  spec.context =
      size(config["max_position_embeddings"], defaults.context, model::kLongestDeclaredContext);
  spec.norm_epsilon = config["rms_norm_eps"].number_or(defaults.norm_epsilon, 0, 1);
  spec.tied_head = config["tie_word_embeddings"].boolean_or(defaults.tied_head);
  if (defaults.rope) {
    attention.rope = model::read_rope(config, attention.head_size, spec.context, *defaults.rope);
    spec.default_context = default_context_for(*attention.rope);
  }
  model::require_runnable(attention, heads);
  spec.layers.assign(layers, layer);
  return spec;
}

void read_biases(const Json& config, bool has_mlp_bias, Spec& spec) {
  for (LayerSpec& it : spec.layers) {
    it.attention.qkv_bias = it.attention.output_bias = config["attention_bias"].boolean_or(false);
    it.feed_forward.bias = has_mlp_bias && config["mlp_bias"].boolean_or(false);
  }
}

void read_qwen_windows(const Json& config, Spec& spec) {
  if (!config["use_sliding_window"].boolean_or(false)) return;
  const std::size_t first = config["max_window_layers"].whole_or(28, 0, model::kMostLayers);
  model::read_windows(
      config, model::kUsualWindow, [&](std::size_t layer) { return layer >= first; }, spec);
}

Spec read_llama_like_gguf(const model::Gguf& gguf, model::TensorList& tensors) {
  const std::string key = gguf.string("general.architecture") + ".expert_count";
  if (gguf.whole(key, 0, 1 << 20, 0) > 0) gguf.unsupported(key, "models without experts");
  return read_llama_like_gguf_with_experts(gguf, tensors);
}

Spec read_llama_like_gguf_with_experts(const model::Gguf& gguf, model::TensorList& tensors) {
  Spec spec = model::read_common_keys(gguf, tensors);
  const std::string own = spec.architecture + ".";
  spec.norm_epsilon = gguf.number(own + "attention.layer_norm_rms_epsilon", 0, 1);
  const model::AttentionSpec first = spec.layers[0].attention;
  const std::size_t head_size =
      gguf.whole(own + "attention.key_length", 1, model::kLargestWidth, first.head_size);
  const model::RopeSpec rope = model::read_rope(gguf, tensors, head_size);
  spec.default_context = default_context_for(rope);
  for (std::size_t index = 0; index < spec.layers.size(); ++index) {
    const auto has = [&](const char* name) {
      return tensors.has(fmt::format("blk.{}.{}", index, name));
    };
    model::AttentionSpec& attention = spec.layers[index].attention;
    attention.kv_heads =
        gguf.whole_for_layer(own + "attention.head_count_kv", index, 0, first.heads, first.heads);
    attention.head_size = head_size;
    attention.rope = rope;
    attention.qkv_bias = has("attn_q.bias");
    attention.output_bias = has("attn_output.bias");
    spec.layers[index].feed_forward.bias = has("ffn_up.bias");
  }
  return spec;
}

void set_qk_norm(model::QkNorm kind, Spec& spec) {
  for (LayerSpec& layer : spec.layers) layer.attention.qk_norm = kind;
}

Layer open_named(const LayerTensors& it, const LlamaNames& names) {
  Layer layer;
  if (it.layer.pre_norms) layer.attention_norm = it.norm(names.attention_norm);
  if (!it.layer.short_conv && !it.layer.delta_net) open_attention(it, names, layer);
  if (it.layer.pre_norms) layer.feed_forward_norm = it.norm(names.feed_forward_norm);
  if (!it.layer.feed_forward.experts) open_feed_forward(it, names, layer);
  if (it.layer.post_norms) {
    layer.attention_post_norm = it.vector(names.attention_post_norm, it.spec.width);
    layer.feed_forward_post_norm = it.vector(names.feed_forward_post_norm, it.spec.width);
  }
  return layer;
}

Layer open_llama_layer(const LayerTensors& it) { return open_named(it, kLlamaNames); }

Layer open_llama_gguf_layer(const LayerTensors& it) {
  LlamaNames names = kGgufNames;
  names.has_neighbouring_pairs = true;
  return open_named(it, names);
}

Layer open_neox_gguf_layer(const LayerTensors& it) { return open_named(it, kGgufNames); }

model::CheckpointNames llama_names(model::OpenLayer open_layer) {
  return {.token_embedding = "embed_tokens.weight",
          .layers = "layers",
          .open_layer = open_layer,
          .final_norm = "norm"};
}

Family llama() {
  return {.name = "llama",
          .read_config = read_llama_config,
          .checkpoint = llama_names(),
          .read_gguf = read_llama_like_gguf,
          .open_gguf_layer = open_llama_gguf_layer};
}

}  // namespace dtrans::families
