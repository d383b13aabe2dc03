// GPT-2: LayerNorm, learned positions, a GELU feed-forward, and a bias on every matrix.
#include "formats/families/llama.h"

namespace dtrans::families {
namespace {

void set_gpt2_traits(Spec& spec) {
  spec.norm = model::NormKind::layer;
  spec.learned_positions = true;
  for (LayerSpec& it : spec.layers) {
    it.attention.qkv_bias = it.attention.output_bias = it.feed_forward.bias = true;
    it.feed_forward.activation = model::Activation::gelu;
  }
}

Spec read_gpt2_config(const Json& config) {
  // transformers takes either spelling, and the general one wins.
  const auto either = [&](const char* own, const char* general) {
    return config.has(general) ? config[general] : config[own];
  };
  const Json activation = config["activation_function"];
  if (!model::is_tanh_gelu(activation.string_or("gelu_new")))
    activation.unsupported("the activations gelu_new, gelu_pytorch_tanh and gelu_fast");
  model::require_false(config["add_cross_attention"]);

  const Json heads = either("n_head", "num_attention_heads");
  const std::size_t layers =
      either("n_layer", "num_hidden_layers").whole_or(12, 1, model::kMostLayers);
  Spec spec;
  spec.width = either("n_embd", "hidden_size").whole_or(768, 1, model::kLargestWidth);
  LayerSpec layer;
  model::AttentionSpec& attention = layer.attention;
  layer.feed_forward.hidden = config["n_inner"].whole_or(4 * spec.width, 1, numerics::kLongestRow);
  attention.heads = attention.kv_heads = heads.whole_or(12, 1, model::kMostHeads);
  attention.head_size = model::width_per_head(spec.width, attention.heads, heads);
  model::require_runnable(attention, heads);
  spec.vocabulary = config["vocab_size"].whole_or(50257, 1, model::kLargestVocabulary);
  spec.context = either("n_positions", "max_position_embeddings")
                     .whole_or(1024, 1, model::kLongestDeclaredContext);
  spec.norm_epsilon = config["layer_norm_epsilon"].number_or(1e-5, 0, 1);
  spec.tied_head = config["tie_word_embeddings"].boolean_or(true);

  const double scale = config["scale_attn_weights"].boolean_or(true) ? attention.scale() : 1;
  const bool is_by_layer = config["scale_attn_by_inverse_layer_idx"].boolean_or(false);
  for (std::size_t number = 1; number <= layers; ++number) {
    attention.score_scale = is_by_layer ? scale / static_cast<double>(number) : scale;
    spec.layers.push_back(layer);
  }
  set_gpt2_traits(spec);
  return spec;
}

// transformers stores these matrices as [inputs, outputs].
Layer open_gpt2_layer(const LayerTensors& it) {
  const std::size_t width = it.spec.width;
  const std::size_t hidden = it.layer.feed_forward.hidden;
  const auto stored = [&](const char* name, std::size_t inputs, std::size_t outputs) {
    return it.tensors.affine(it.prefix + name, {inputs, outputs}, outputs);
  };
  const auto transpose = [](const Affine& affine) {
    return Affine{transposed(affine.weight), affine.bias};
  };
  const Affine qkv = stored("attn.c_attn", width, 3 * width);
  const auto third = [&](std::size_t index) {
    return transpose({column_slice(qkv.weight, index * width, width),
                      column_slice(qkv.bias, index * width, width)});
  };
  return {
      .attention_norm = it.norm("ln_1"),
      .query = third(0),
      .key = third(1),
      .value = third(2),
      .attention_output = transpose(stored("attn.c_proj", width, width)),
      .feed_forward_norm = it.norm("ln_2"),
      .up = transpose(stored("mlp.c_fc", width, hidden)),
      .down = transpose(stored("mlp.c_proj", hidden, width)),
  };
}

Spec read_gpt2_gguf(const model::Gguf& gguf, model::TensorList& tensors) {
  Spec spec = model::read_common_keys(gguf, tensors);
  spec.norm_epsilon = gguf.number("gpt2.attention.layer_norm_epsilon", 0, 1);
  set_gpt2_traits(spec);
  return spec;
}

Layer open_gpt2_gguf_layer(const LayerTensors& it) {
  LlamaNames names = kGgufNames;
  names.qkv = "attn_qkv";
  return open_named(it, names);
}

}  // namespace

Family gpt2() {
  constexpr Token kEndOfText = 50256;
  return {.name = "gpt2",
          .read_config = read_gpt2_config,
          .checkpoint = {.token_embedding = "wte.weight",
                         .position_embedding = "wpe.weight",
                         .layers = "h",
                         .open_layer = open_gpt2_layer,
                         .final_norm = "ln_f"},
          .read_gguf = read_gpt2_gguf,
          .open_gguf_layer = open_gpt2_gguf_layer,
          .default_special_token = kEndOfText};
}

}  // namespace dtrans::families
