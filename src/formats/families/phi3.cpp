// Phi-3 and Phi-4-mini: Llama with fused matrices, LongRoPE, partial RoPE, and perhaps a window.
#include "formats/families/llama.h"

namespace dtrans::families {
namespace {

Spec read_phi3_config(const Json& config) {
  Spec spec = read_llama_like_config(
      config, {.norm_epsilon = 1e-5, .rope = model::RopeDefaults{.share = 1}, .context = 4096});
  for (LayerSpec& layer : spec.layers) layer.attention.window = model::read_window(config, 0);
  return spec;
}

Layer open_phi3_layer(const LayerTensors& it) {
  LlamaNames names = kLlamaNames;
  names.qkv = "self_attn.qkv_proj";
  names.gate = nullptr;
  names.up = "mlp.gate_up_proj";
  return open_named(it, names);
}

Spec read_phi3_gguf(const model::Gguf& gguf, model::TensorList& tensors) {
  Spec spec = read_llama_like_gguf(gguf, tensors);
  for (LayerSpec& layer : spec.layers) layer.attention.window = model::read_window(gguf);
  return spec;
}

Layer open_phi3_gguf_layer(const LayerTensors& it) {
  LlamaNames names = kGgufNames;
  names.qkv = "attn_qkv";
  names.gate = nullptr;
  return open_named(it, names);
}

}  // namespace

Family phi3() {
  return {.name = "phi3",
          .read_config = read_phi3_config,
          .checkpoint = llama_names(open_phi3_layer),
          .read_gguf = read_phi3_gguf,
          .open_gguf_layer = open_phi3_gguf_layer};
}

}  // namespace dtrans::families
