// OLMo 2: Llama with a norm after each branch and none before, and a QK norm across all heads.
#include "formats/families/llama.h"

namespace dtrans::families {
namespace {

Spec with_olmo2_norms(Spec spec) {
  set_qk_norm(model::QkNorm::all_heads, spec);
  for (LayerSpec& layer : spec.layers) {
    layer.pre_norms = false;
    layer.post_norms = true;
  }
  return spec;
}

Spec read_olmo2_config(const Json& config) {
  Spec spec = read_llama_like_config(config, {.norm_epsilon = 1e-5});
  read_biases(config, false, spec);
  return with_olmo2_norms(spec);
}

// OLMo 3's files have the same name.
Spec read_olmo2_gguf(const model::Gguf& gguf, model::TensorList& tensors) {
  if (model::read_window(gguf) > 0)
    gguf.unsupported("olmo2.attention.sliding_window", "OLMo 2, which has no window");
  return with_olmo2_norms(read_llama_like_gguf(gguf, tensors));
}

}  // namespace

Family olmo2() {
  return {.name = "olmo2",
          .read_config = read_olmo2_config,
          .checkpoint = llama_names(),
          .read_gguf = read_olmo2_gguf,
          .open_gguf_layer = open_neox_gguf_layer};
}

}  // namespace dtrans::families
