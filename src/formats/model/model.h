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
  const Encoding* stored = nullptr;                ///< Of a typical matrix.
  std::vector<std::shared_ptr<const File>> files;  ///< All that the spec and the tensors come from.
  Tensor token_embedding;
  Tensor position_embedding;  ///< Absent unless positions are learned.
  Tensor rope_divisors;       ///< If present, each pair's frequency is divided by its own.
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
