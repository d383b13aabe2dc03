// Qwen3: Llama with QK norm, and heads whose size does not follow from the width.
#include "formats/families/llama.h"

namespace dtrans::families {
namespace {

Spec read_qwen3_config(const Json& config) {
  Spec spec = read_llama_like_config(config, {.head_size = 128, .context = 32768});
  read_biases(config, false, spec);
  read_qwen_windows(config, spec);
  set_qk_norm(model::QkNorm::each_head, spec);
  return spec;
}

Spec read_qwen3_gguf(const model::Gguf& gguf, model::TensorList& tensors) {
  Spec spec = read_llama_like_gguf(gguf, tensors);
  set_qk_norm(model::QkNorm::each_head, spec);
  return spec;
}

}  // namespace

Family qwen3() {
  return {.name = "qwen3",
          .read_config = read_qwen3_config,
          .checkpoint = llama_names(),
          .read_gguf = read_qwen3_gguf,
          .open_gguf_layer = open_neox_gguf_layer};
}

}  // namespace dtrans::families
