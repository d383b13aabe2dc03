// Granite: Llama with factors on the embedding, the scores, both branches and the logits. Granite
// 4's dense models call themselves `granitemoehybrid`, though they have no experts or Mamba layers.
#include "formats/families/llama.h"

namespace dtrans::families {
namespace {

constexpr double kLeastFactor = 1e-6;
constexpr double kLargestMultiplier = 1e6;

void require_dense_attention(const Json& config, const Spec& spec) {
  if (config["num_local_experts"].whole_or(8, 0, 1 << 20) > 0)
    config["num_local_experts"].unsupported("Granite without experts");
  const std::vector<Json> types = model::list_by_layer(config["layer_types"], spec);
  if (types.empty()) config["layer_types"].unsupported("Granite without Mamba layers");
  for (const Json& type : types) {
    if (type.string() != "attention" && type.string() != "full_attention")
      type.unsupported("Granite without Mamba layers");
  }
}

Spec read_granite_config(const Json& config) {
  const bool is_fourth = config["model_type"].string() != "granite";
  Spec spec = read_llama_like_config(
      config, {.hidden_key = is_fourth ? "shared_intermediate_size" : "intermediate_size"});
  read_biases(config, !is_fourth, spec);
  if (is_fourth) require_dense_attention(config, spec);

  const auto factor = [&](const char* key) {
    return config[key].number_or(1, kLeastFactor, kLargestMultiplier);
  };
  spec.embedding_scale = factor("embedding_multiplier");
  spec.branch_scale = factor("residual_multiplier");
  spec.logit_scale = 1 / factor("logits_scaling");
  for (LayerSpec& layer : spec.layers) {
    layer.attention.score_scale = factor("attention_multiplier");
    if (is_fourth && config["position_embedding_type"].string_or("") != "rope")
      layer.attention.rope.reset();
  }
  return spec;
}

Layer open_granite_layer(const LayerTensors& it) {
  LlamaNames names = kLlamaNames;
  if (it.has("shared_mlp.input_linear.weight")) {
    names.gate = nullptr;
    names.up = "shared_mlp.input_linear";
    names.down = "shared_mlp.output_linear";
  }
  return open_named(it, names);
}

Spec read_granite_gguf(const model::Gguf& gguf, model::TensorList& tensors) {
  Spec spec = read_llama_like_gguf(gguf, tensors);
  const auto factor = [&](const std::string& key, double usual) {
    return gguf.number("granite." + key, kLeastFactor, kLargestMultiplier, usual);
  };
  spec.embedding_scale = factor("embedding_scale", 1);
  spec.branch_scale = factor("residual_scale", 1);
  spec.logit_scale = 1 / factor("logit_scale", 1);
  for (LayerSpec& it : spec.layers) {
    it.attention.score_scale = factor("attention.scale", it.attention.scale());
    it.feed_forward.hidden = gguf.whole("granite.expert_shared_feed_forward_length", 1,
                                        numerics::kLongestRow, it.feed_forward.hidden);
    // llama.cpp uses this key as RoPE's switch.
    if (gguf.whole("granite.rope.scaling.finetuned", 0, 1, 1) == 0) it.attention.rope.reset();
  }
  return spec;
}

}  // namespace

Family granite() {
  return {.name = "granite",
          .other_name = "granitemoehybrid",
          .read_config = read_granite_config,
          .checkpoint = llama_names(open_granite_layer),
          .read_gguf = read_granite_gguf,
          .open_gguf_layer = open_llama_gguf_layer};
}

}  // namespace dtrans::families
