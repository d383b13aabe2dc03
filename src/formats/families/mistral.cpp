// Mistral: Llama with a sliding window, and no biases. Its GGUF files call it llama.
#include "formats/families/llama.h"

namespace dtrans::families {
namespace {

Spec read_mistral_config(const Json& config) {
  Spec spec = read_llama_like_config(config);
  for (LayerSpec& layer : spec.layers)
    layer.attention.window = model::read_window(config, model::kUsualWindow);
  model::default_context_to_window(config, spec);
  return spec;
}

}  // namespace

Family mistral() {
  return {.name = "mistral", .read_config = read_mistral_config, .checkpoint = llama_names()};
}

}  // namespace dtrans::families
