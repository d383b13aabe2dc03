// What a family is handed to say which tensor of a layer plays which role.
#pragma once

#include <string>

#include "formats/model/stored_tensor.h"

namespace dtrans::model {

/// `name`.weight, and for a LayerNorm `name`.bias.
Affine open_norm(TensorList& tensors, const std::string& name, const Spec& spec);

/// One layer's tensors, by their names after the layer's prefix. Each is checked against the
/// dimensions given, and none is read.
struct LayerTensors {
  TensorList& tensors;
  const std::string& prefix;
  const Spec& spec;
  const LayerSpec& layer;

  [[nodiscard]] Affine norm(const std::string& name) const;
  [[nodiscard]] Tensor vector(const std::string& name, std::size_t size) const;
  [[nodiscard]] Affine matrix(const std::string& name, std::size_t outputs, std::size_t inputs,
                              bool bias) const;
};

using OpenLayer = Layer (*)(const LayerTensors& tensors);

}  // namespace dtrans::model
