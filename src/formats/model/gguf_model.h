// A GGUF file as a Model: the keys and the tensors' names that families share.
#pragma once

#include "formats/model/gguf.h"
#include "formats/model/layer_tensors.h"

namespace dtrans::model {

/// Reads the sizes. It gives every head its own keys and values, and an equal share of the width.
Spec read_common_keys(const Gguf& gguf, TensorList& tensors);

/// The size of the sliding window, or 0 if there is none.
std::size_t read_window(const Gguf& gguf);

/// Checks every tensor against `spec`, and refuses one that has no role.
Model open_gguf_tensors(const Gguf& gguf, TensorList& tensors, const Spec& spec,
                        OpenLayer open_layer, const char* final_norm);

SpecialTokens read_special_tokens(const Gguf& gguf);

}  // namespace dtrans::model
