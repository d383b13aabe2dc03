// Qwen2 and Qwen2.5: Llama with biases on the queries, keys and values.
#include "formats/families/llama.h"

namespace dtrans::families {
namespace {

Spec read_qwen2_config(const Json& config) {
  Spec spec = read_llama_like_config(config);
  for (LayerSpec& layer : spec.layers) layer.attention.qkv_bias = true;
  read_qwen_windows(config, spec);
  if (config["use_sliding_window"].boolean_or(false))
    model::default_context_to_window(config, spec);
  return spec;
}

}  // namespace

Family qwen2() {
  return {.name = "qwen2",
          .read_config = read_qwen2_config,
          .checkpoint = llama_names(),
          .read_gguf = read_llama_like_gguf,
          .open_gguf_layer = open_neox_gguf_layer};
}

}  // namespace dtrans::families
