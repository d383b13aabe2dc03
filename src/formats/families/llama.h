// What the many families that descend from Llama start from.
#pragma once

#include "formats/families/family.h"

namespace dtrans::families {

/// Llama's keys, but those for biases. Without `head_dim`, a head has `default_head_size`, or else
/// an equal share of the width.
Spec read_llama_like_config(const Json& config, std::optional<std::size_t> default_head_size = {});

Spec read_llama_like_gguf(const model::Gguf& gguf, model::TensorList& tensors);

Layer open_llama_layer(const LayerTensors& it);
/// For a GGUF file whose RoPE pairs lie as in transformers, which llama.cpp calls NeoX's order.
Layer open_neox_gguf_layer(const LayerTensors& it);

/// Llama's names, with layers opened by `open_layer`.
model::CheckpointNames llama_names(model::OpenLayer open_layer = open_llama_layer);

}  // namespace dtrans::families
