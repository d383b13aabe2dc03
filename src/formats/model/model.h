// A Model is a spec and its tensors by role, the same whichever file they came from.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/support/file.h"
#include "formats/model/encoding.h"
#include "formats/model/spec.h"
#include "formats/model/tensor.h"

namespace dtrans::model {

/// A matrix or a norm's gain, and its bias if it has one.
struct Affine {
  Tensor weight = {};
  Tensor bias = {};
};

struct ShortConv {
  Affine input = {};  ///< B, C, then x.
  Affine taps = {};   ///< [width, taps]
};

struct DeltaNet {
  Affine query_key = {};  ///< The queries, then the keys.
  Affine value = {};
  Affine beta = {};
  Affine decay = {};  ///< Makes the argument of softplus.
  Tensor query_key_taps = {};
  Tensor value_taps = {};
  Tensor rates = {};  ///< What each head multiplies softplus by. They are positive.
  Tensor norm = {};
};

struct Expert {
  Affine gate;
  Affine up;
  Affine down;
};

/// The branch that a layer's own inputs gate.
struct InputBranch {
  Affine up = {};
  Affine down = {};
  Tensor post_norm = {};
};

/// It has the tensors that its spec calls for.
struct Layer {
  Affine attention_norm = {};
  Affine query = {};  ///< In the query and the key, each RoPE pair is two neighbouring outputs.
  Affine key = {};
  Affine value = {};
  Tensor query_norm = {};  ///< In the order of the outputs, for one head or for all.
  Tensor key_norm = {};
  Affine attention_output = {};  ///< A convolution or DeltaNet uses this too.
  Affine feed_forward_norm = {};
  Affine gate = {};
  Affine up = {};
  Affine down = {};

  Affine output_gate = {};  ///< For attention or DeltaNet.
  ShortConv short_conv = {};
  DeltaNet delta_net = {};
  Affine router = {};
  std::vector<Expert> experts = {};
  Tensor attention_post_norm = {};
  Tensor feed_forward_post_norm = {};
  InputBranch input = {};
  Tensor output_scale = {};
};

struct LayerInputs {
  Tensor embedding;   ///< [vocabulary, layers * size]
  Affine projection;  ///< [layers * size, width]
  Tensor norm;        ///< [size]
};

struct Model {
  Spec spec;
  const Encoding* stored = nullptr;                ///< How a typical matrix is stored.
  std::vector<std::shared_ptr<const File>> files;  ///< All that the spec and the tensors come from.
  Tensor token_embedding;
  Tensor position_embedding;  ///< Absent unless positions are learned.
  LayerInputs layer_inputs;
  std::vector<Layer> layers;
  Affine final_norm;
  Affine head;

  /// Throws if a file was written to since it was opened: what was read may mix two models.
  void require_unchanged() const {
    for (const auto& file : files) file->require_unchanged();
  }
};

/// How the model's makers would have it sampled: keys of generation_config.json, and their JSON.
using SamplingSettings = std::map<std::string, std::string>;

struct SpecialTokens {
  std::optional<Token> bos;
  std::vector<Token> eos;
  /// What the tokenizer's own files call them, and so what a chat template means by them.
  std::optional<Token> tokenizer_bos = {};
  std::optional<Token> tokenizer_eos = {};
};

}  // namespace dtrans::model
