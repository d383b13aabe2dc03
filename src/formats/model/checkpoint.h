// A Hugging Face checkpoint as a Model.
#pragma once

#include "base/support/folder.h"
#include "formats/model/layer_tensors.h"

namespace dtrans::model {

/// What a family calls its tensors, without a prefix such as "model." or "transformer.".
struct CheckpointNames {
  const char* token_embedding = nullptr;
  const char* position_embedding = nullptr;  ///< If positions are learned.
  const char* layers = nullptr;              ///< "h" if the first layer's start with "h.0.".
  OpenLayer open_layer = nullptr;
  const char* final_norm = nullptr;
  LayerInputNames layer_inputs = {};
  bool gains_are_less_one = false;  ///< Its norms multiply by 1 + w. A DeltaNet's does not.
};

/// A tensor's name is the same whether the whole model or only its body was saved.
std::string_view without_model_prefix(std::string_view name);

inline constexpr const char* kHeadName = "lm_head.weight";

/// Changes a checkpoint's tensors before they get their roles, as an adapter does. They are listed
/// without their prefix, and a tied head is listed too.
using Amend = std::function<void(StoredTensors& tensors, Spec& spec)>;

/// Checks every tensor's name, type and dimensions against `spec`, and reads none of them.
Model open_checkpoint(Folder& folder, Spec spec, const CheckpointNames& family,
                      const Amend& amend = nullptr);

}  // namespace dtrans::model
