// A Model is a shape and its tensors by role, the same whichever file they came from.
#pragma once

#include <string>
#include <vector>

#include "model/shape.h"
#include "model/tensor.h"

namespace dtrans::model {

/// A matrix or a norm's gain, and its bias if it has one.
struct Affine {
  Tensor weight;
  Tensor bias;
};

struct Layer {
  Affine attention_norm;
  Affine query;  ///< In the query and the key, each rotary pair is two neighbouring outputs.
  Affine key;
  Affine value;
  Affine attention_output;
  Affine feed_forward_norm;
  Affine gate;  ///< Absent unless the feed-forward is gated.
  Affine up;
  Affine down;
};

struct Model {
  Shape shape;
  std::string stored_dtype;  ///< Of the embedding: "f32", "f16" or "bf16".
  Tensor token_embedding;
  Tensor position_embedding;  ///< Absent unless positions are learned.
  std::vector<Layer> layers;
  Affine final_norm;
  Affine head;
};

}  // namespace dtrans::model
