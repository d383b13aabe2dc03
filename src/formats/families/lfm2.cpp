// LFM2: most layers have a short gated convolution in place of attention, which has QK norm.
#include "base/numerics/recurrent.h"
#include "formats/families/llama.h"

namespace dtrans::families {
namespace {

// LFM2 sizes its feed-forward by the rule of the first Llama.
std::size_t adjusted_width(const Json& config, std::size_t hidden) {
  if (!config["block_auto_adjust_ff_dim"].boolean_or(true)) return hidden;
  hidden = 2 * hidden / 3;
  const Json multiplier = config["block_ffn_dim_multiplier"];
  if (!config.has("block_ffn_dim_multiplier") || !multiplier.is_null()) {
    const std::size_t unit = config["block_multiple_of"].whole_or(256, 1, numerics::kLongestRow);
    hidden =
        static_cast<std::size_t>(multiplier.number_or(1, 0, 100) * static_cast<double>(hidden));
    hidden = (hidden + unit - 1) / unit * unit;
  }
  if (hidden == 0 || hidden > numerics::kLongestRow)
    config["block_auto_adjust_ff_dim"].reject(
        "makes a feed-forward of no width, or past the limit");
  return hidden;
}

Spec read_lfm2_config(const Json& config) {
  Spec spec = read_llama_like_config(
      config, {.kv_heads = 8,
               .tied_head = true,
               .rope = model::RopeDefaults{1e6},
               .context = 128000,
               .hidden_key = config.has("block_ff_dim") ? "block_ff_dim" : "intermediate_size"});
  spec.norm_epsilon = config["norm_eps"].number_or(1e-5, 0, 1);
  spec.tied_head = config["tie_embedding"].boolean_or(spec.tied_head);
  set_qk_norm(model::QkNorm::each_head, spec);

  std::vector<bool> attends(spec.layers.size(), config["full_attn_idxs"].is_null());
  for (const Json& index : config["full_attn_idxs"].elements())
    attends[index.whole(0, attends.size() - 1)] = true;
  const std::vector<bool> convolves = model::read_layer_types(
      config, "conv", [&](std::size_t index) { return !attends[index]; }, spec);
  for (std::size_t index = 0; index < spec.layers.size(); ++index) {
    LayerSpec& it = spec.layers[index];
    it.feed_forward.hidden = adjusted_width(config, it.feed_forward.hidden);
    if (!convolves[index]) continue;
    it.short_conv = {config["conv_L_cache"].whole_or(3, 1, numerics::kMostTaps),
                     config["conv_bias"].boolean_or(false)};
  }
  return spec;
}

// `taps` is the shape in which the file holds them.
void open_short_conv(const LayerTensors& it, const std::string& prefix,
                     const model::Dimensions& taps, bool bias, Layer& layer) {
  const std::size_t width = it.spec.width;
  layer.short_conv = {it.matrix(prefix + "in_proj", 3 * width, width, bias),
                      it.tensors.affine(it.prefix + prefix + "conv", taps, bias ? width : 0)};
  layer.attention_output = it.matrix(prefix + "out_proj", width, width, bias);
}

Layer open_lfm2_layer(const LayerTensors& it) {
  LlamaNames names = kLlamaNames;
  names.attention_norm = "operator_norm";
  names.query_norm = "self_attn.q_layernorm";
  names.key_norm = "self_attn.k_layernorm";
  names.attention_output = "self_attn.out_proj";
  names.feed_forward_norm = "ffn_norm";
  names.gate = "feed_forward.w1";
  names.up = "feed_forward.w3";
  names.down = "feed_forward.w2";
  Layer layer = open_named(it, names);
  if (const auto& conv = it.layer.short_conv)
    open_short_conv(it, "conv.", {it.spec.width, 1, conv->taps}, conv->bias, layer);
  return layer;
}

// A layer that convolves has no KV heads.
Spec read_lfm2_gguf(const model::Gguf& gguf, model::TensorList& tensors) {
  Spec spec = read_llama_like_gguf(gguf, tensors);
  set_qk_norm(model::QkNorm::each_head, spec);
  const std::size_t taps = gguf.whole("lfm2.shortconv.l_cache", 1, numerics::kMostTaps);
  std::size_t kv_heads = 1;
  for (const LayerSpec& it : spec.layers) kv_heads = std::max(kv_heads, it.attention.kv_heads);
  for (std::size_t index = 0; index < spec.layers.size(); ++index) {
    LayerSpec& it = spec.layers[index];
    it.attention.window = model::read_window(gguf);
    if (it.attention.kv_heads > 0) continue;
    it.attention.kv_heads = kv_heads;
    it.short_conv = {taps, tensors.has("blk." + std::to_string(index) + ".shortconv.conv.bias")};
  }
  return spec;
}

Layer open_lfm2_gguf_layer(const LayerTensors& it) {
  Layer layer = open_neox_gguf_layer(it);
  if (const auto& conv = it.layer.short_conv)
    open_short_conv(it, "shortconv.", {it.spec.width, conv->taps}, conv->bias, layer);
  return layer;
}

}  // namespace

// In spite of its name, the embedding's norm is the final one.
Family lfm2() {
  model::CheckpointNames names = llama_names(open_lfm2_layer);
  names.final_norm = "embedding_norm";
  return {.name = "lfm2",
          .read_config = read_lfm2_config,
          .checkpoint = names,
          .read_gguf = read_lfm2_gguf,
          .open_gguf_layer = open_lfm2_gguf_layer,
          .gguf_final_norm = "token_embd_norm"};
}

}  // namespace dtrans::families
