// A Model is a spec and its tensors by role, the same whichever file they came from.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/model/encoding.h"
#include "formats/model/spec.h"
#include "formats/model/tensor.h"

namespace dtrans::model {

/// A matrix or a norm's gain, and its bias if it has one.
struct Affine {
  Tensor weight;
  Tensor bias;
};

struct Layer {
  Affine attention_norm;
  Affine query;  ///< In the query and the key, each RoPE pair is two neighbouring outputs.
  Affine key;
  Affine value;
  Tensor query_norm =
      {};  ///< With QK norm: [head_size], for every head, in the order of the outputs.
  Tensor key_norm = {};
  Affine attention_output;
  Affine feed_forward_norm;
  Affine gate;  ///< Absent unless the feed-forward is gated.
  Affine up;
  Affine down;
};

struct Model {
  Spec spec;
  const Encoding* stored = nullptr;  ///< Of a typical matrix.
  std::string identity;              ///< Changes whenever its files may have.
  Tensor token_embedding;
  Tensor position_embedding;  ///< Absent unless positions are learned.
  Tensor rope_divisors;       ///< If present, each pair's frequency is divided by its own.
  std::vector<Layer> layers;
  Affine final_norm;
  Affine head;
};

struct SpecialTokens {
  std::optional<Token> bos;
  std::vector<Token> eos;
};

}  // namespace dtrans::model
