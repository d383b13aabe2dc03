// Gemma 3: norms before and after each branch, QK norm, GeGLU, and five layers in six that slide.
#include <cmath>

#include "formats/families/gemma.h"

namespace dtrans::families {
namespace {

constexpr double kLargestCap = 1e6;

void set_gemma_traits(Spec& spec) {
  set_qk_norm(model::QkNorm::each_head, spec);
  spec.embedding_scale = std::sqrt(static_cast<double>(spec.width));
  for (LayerSpec& layer : spec.layers) {
    layer.post_norms = true;
    layer.feed_forward.activation = model::Activation::geglu;
  }
}

// Before transformers 5, the config's own keys were those of the layers that do not slide.
model::RopeSpec read_gemma3_rope(const Json& config, const Spec& spec, bool slides) {
  const std::size_t head_size = spec.layers[0].attention.head_size;
  const Json own = config["rope_parameters"][slides ? "sliding_attention" : "full_attention"];
  if (slides && own.is_null())
    return {config["rope_local_base_freq"].number_or(kGemmaSlidingBase, 1, 1e12)};
  return model::read_rope(config, own.is_null() ? config["rope_scaling"] : own, head_size,
                          spec.context, {slides ? kGemmaSlidingBase : kGemmaGlobalBase});
}

Spec read_gemma3_config(const Json& config) {
  if (!config["attn_logit_softcapping"].is_null())
    config["attn_logit_softcapping"].unsupported("null");
  model::require_false(config["use_bidirectional_attention"]);
  Spec spec = read_gemma_config(config, 262208);
  const std::size_t period =
      config["sliding_window_pattern"].whole_or(kGemmaPeriod, 1, model::kMostLayers);
  const std::vector<bool> slides = model::read_windows(
      config, model::kUsualWindow, [&](std::size_t layer) { return (layer + 1) % period != 0; },
      spec);
  for (std::size_t index = 0; index < spec.layers.size(); ++index) {
    model::AttentionSpec& it = spec.layers[index].attention;
    it.rope = read_gemma3_rope(config, spec, slides[index]);
    it.score_scale = 1 / std::sqrt(config["query_pre_attn_scalar"].number_or(256, 1e-3, 1e9));
    model::require_runnable(it, config["num_attention_heads"]);
  }
  return spec;
}

// GGUF has no key for the scores' scale. Only the 27B model's does not follow from its heads' size.
Spec read_gemma3_gguf(const model::Gguf& gguf, model::TensorList& tensors) {
  constexpr std::size_t kLayersOf27B = 62;
  Spec spec = read_gemma_gguf(gguf, tensors);
  for (LayerSpec& it : spec.layers) {
    const double share = static_cast<double>(spec.width) / static_cast<double>(it.attention.heads);
    if (spec.layers.size() == kLayersOf27B) it.attention.score_scale = 1 / std::sqrt(share);
  }
  return spec;
}

}  // namespace

Spec read_gemma_config(const Json& config, std::size_t default_vocabulary) {
  Spec spec = read_llama_like_config(config, {.heads = 8,
                                              .kv_heads = 4,
                                              .head_size = 256,
                                              .vocabulary = default_vocabulary,
                                              .tied_head = true,
                                              .activation = model::Activation::geglu,
                                              .rope = std::nullopt,
                                              .context = 131072});
  read_biases(config, false, spec);
  spec.logit_cap = config["final_logit_softcapping"].number_or(0, 1e-3, kLargestCap);
  set_gemma_traits(spec);
  return spec;
}

Spec read_gemma_gguf(const model::Gguf& gguf, model::TensorList& tensors) {
  Spec spec = read_llama_like_gguf(gguf, tensors);
  const std::string own = spec.architecture + ".";
  spec.logit_cap = gguf.number(own + "final_logit_softcapping", 0, kLargestCap, 0);
  set_gemma_traits(spec);
  // The pattern is a period, or a flag for each layer.
  const std::string pattern = own + "attention.sliding_window_pattern";
  const bool is_list = gguf.has(pattern) && gguf.numbers(pattern).size() > 1;
  for (std::size_t index = 0; index < spec.layers.size() && model::read_window(gguf) > 0; ++index) {
    const std::size_t value =
        gguf.whole_for_layer(pattern, index, is_list ? 0 : 1, model::kMostLayers, kGemmaPeriod);
    if (is_list ? value == 0 : (index + 1) % value == 0) continue;
    model::AttentionSpec& it = spec.layers[index].attention;
    it.window = model::read_window(gguf);
    it.rope = {gguf.number(own + "rope.freq_base_swa", 1, 1e12, kGemmaSlidingBase)};
  }
  return spec;
}

Layer open_gemma_layer(const LayerTensors& it) {
  LlamaNames names = kLlamaNames;
  names.feed_forward_norm = "pre_feedforward_layernorm";
  return open_named(it, names);
}

Family gemma3() {
  model::CheckpointNames names = llama_names(open_gemma_layer);
  names.gains_are_less_one = true;
  return {.name = "gemma3",
          .other_name = "gemma3_text",
          .read_config = read_gemma3_config,
          .checkpoint = names,
          .read_gguf = read_gemma3_gguf,
          .open_gguf_layer = open_neox_gguf_layer};
}

}  // namespace dtrans::families
