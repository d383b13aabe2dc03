// SmolLM3: Llama with some layers that do not rotate.
#include "formats/families/llama.h"

namespace dtrans::families {
namespace {

constexpr std::size_t kNoRopeInterval = 4;

// In spite of its name, `no_rope_layers` holds 1 for a layer that rotates.
Spec read_smollm3_config(const Json& config) {
  Spec spec = read_llama_like_config(
      config,
      {.kv_heads = 4, .tied_head = true, .rope = model::RopeDefaults{2e6}, .context = 32768});
  read_biases(config, true, spec);
  const std::vector<Json> rotates = model::list_by_layer(config["no_rope_layers"], spec);
  const std::size_t interval =
      config["no_rope_layer_interval"].whole_or(kNoRopeInterval, 1, model::kMostLayers);
  for (std::size_t index = 0; index < spec.layers.size(); ++index) {
    if (rotates.empty() ? (index + 1) % interval == 0 : rotates[index].whole(0, 1) == 0)
      spec.layers[index].attention.rope.reset();
  }
  if (config["use_sliding_window"].boolean_or(false)) {
    const auto slides = [&](std::size_t index) { return !spec.layers[index].attention.rope; };
    model::read_windows(config, 0, slides, spec);
  }
  return spec;
}

Spec read_smollm3_gguf(const model::Gguf& gguf, model::TensorList& tensors) {
  Spec spec = read_llama_like_gguf(gguf, tensors);
  for (std::size_t index = 0; index < spec.layers.size(); ++index) {
    const std::size_t usual = (index + 1) % kNoRopeInterval == 0 ? 0 : 1;
    if (gguf.whole_for_layer("smollm3.attention.rope_pattern", index, 0, 1, usual) == 0)
      spec.layers[index].attention.rope.reset();
  }
  return spec;
}

}  // namespace

Family smollm3() {
  return {.name = "smollm3",
          .read_config = read_smollm3_config,
          .checkpoint = llama_names(),
          .read_gguf = read_smollm3_gguf,
          .open_gguf_layer = open_llama_gguf_layer};
}

}  // namespace dtrans::families
