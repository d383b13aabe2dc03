// A family maps a config and the names of tensors to a spec for each layer. It is one file in this
// folder, which defines a function of the file's name. docs/adding-a-family.md makes one.
#pragma once

#include <optional>
#include <string_view>

#include "formats/model/checkpoint.h"
#include "formats/model/config.h"
#include "formats/model/gguf_model.h"
#include "formats/model/rope_settings.h"

namespace dtrans::families {

using model::Affine;
using model::Layer;
using model::LayerSpec;
using model::LayerTensors;
using model::Spec;

struct Family {
  std::string_view name;             ///< `model_type` in config.json.
  std::string_view other_name = {};  ///< Such as that of a multimodal model's text model alone.

  /// Must refuse, by name, any key that would change the result and that it does not follow.
  Spec (*read_config)(const Json& config) = nullptr;
  model::CheckpointNames checkpoint = {};

  std::string_view gguf_name = {};  ///< `general.architecture`, if that is not `name`.
  /// Both null if it cannot be read from GGUF.
  Spec (*read_gguf)(const model::Gguf& gguf, model::TensorList& tensors) = nullptr;
  model::OpenLayer open_gguf_layer = nullptr;
  const char* gguf_final_norm = "output_norm";

  /// What transformers takes for BOS and EOS if the config has none.
  std::optional<Token> default_special_token = {};
};

}  // namespace dtrans::families
