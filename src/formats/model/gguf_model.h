// A GGUF file as a Model: the keys and the tensors' names that families share.
#pragma once

#include "formats/model/gguf.h"
#include "formats/model/layer_tensors.h"

namespace dtrans::model {

/// The sizes. Every head has its own keys and values, and an equal share of the width.
Spec read_common_keys(const Gguf& gguf, TensorList& tensors);

/// 0 for none.
std::size_t read_window(const Gguf& gguf);

/// Checks every tensor against `spec`, and refuses one that has no role.
Model open_gguf_tensors(const Gguf& gguf, TensorList& tensors, const Spec& spec,
                        OpenLayer open_layer, const char* final_norm);

SpecialTokens read_special_tokens(const Gguf& gguf);

}  // namespace dtrans::model
