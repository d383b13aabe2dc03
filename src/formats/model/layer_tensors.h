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

  [[nodiscard]] bool has(const std::string& name) const { return tensors.has(prefix + name); }
  /// This takes a whole name. The others add ".weight" and ".bias".
  [[nodiscard]] Tensor tensor(const std::string& name, const Dimensions& dimensions) const;
  [[nodiscard]] Affine norm(const std::string& name) const;
  [[nodiscard]] Tensor vector(const std::string& name, std::size_t size) const;
  [[nodiscard]] Affine matrix(const std::string& name, std::size_t outputs, std::size_t inputs,
                              bool bias) const;
};

using OpenLayer = Layer (*)(const LayerTensors& tensors);

/// The tensors for per-layer inputs, each named without ".weight".
struct LayerInputNames {
  const char* embedding = nullptr;
  const char* projection = nullptr;
  const char* norm = nullptr;
};
/// Empty unless the spec has them.
LayerInputs open_layer_inputs(TensorList& tensors, const LayerInputNames& names, const Spec& spec);

/// `count` of a matrix's outputs, from `first`.
Affine output_slice(const Affine& affine, std::size_t first, std::size_t count);

/// For a matrix that makes `shares` vectors of `head_size` for each head in turn, the rows that
/// make one of them.
Affine share_of_each_head(const Affine& affine, std::size_t head_size, std::size_t share,
                          std::size_t shares);

/// transformers' RoPE pairs each element of the first half of what rotates with one of the second
/// half. This puts the queries, the keys and their gains in the order in which each pair is two
/// neighbours.
void make_pairs_neighbours(const AttentionSpec& attention, Layer& layer);

}  // namespace dtrans::model
