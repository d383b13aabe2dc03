// What a model computes, layer by layer, without its weights. A family fills this in from a config,
// and nothing after it knows the family.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/numerics/block.h"

namespace dtrans::model {

inline constexpr std::size_t kMostLayers = 1024;
inline constexpr std::size_t kMostHeads = 1024;
inline constexpr std::size_t kLargestVocabulary = std::size_t{1} << 21;
inline constexpr std::size_t kLongestDeclaredContext = std::size_t{1} << 30;
inline constexpr std::size_t kLargestWidth = numerics::kLongestRow / 4;

/// Slows RoPE's frequencies by `factor`. Llama 3 spares the fast ones.
struct RopeScaling {
  enum class Kind { none, linear, llama3 };

  Kind kind = Kind::none;
  double factor = 1;
  double low_frequency_factor = 1;
  double high_frequency_factor = 1;
  double original_context = 1;

  bool operator==(const RopeScaling&) const = default;
};

/// Rotary position embedding.
struct RopeSpec {
  double base = 10000;
  RopeScaling scaling = {};

  bool operator==(const RopeSpec&) const = default;
};

/// Causal attention. With fewer KV heads than heads it is grouped-query attention (GQA).
struct AttentionSpec {
  std::size_t heads = 0;
  std::size_t kv_heads = 0;
  std::size_t head_size = 0;
  std::optional<double> score_scale = {};  ///< By default, 1 / sqrt(head_size).
  std::optional<RopeSpec> rope = {};
  bool qk_norm = false;  ///< An RMSNorm of each query and key head, before RoPE.
  bool qkv_bias = false;
  bool output_bias = false;

  [[nodiscard]] double scale() const;

  /// Why these heads cannot be run, as in "makes heads of odd size"; empty if they can.
  [[nodiscard]] std::string problem() const;
};

enum class Activation { gelu, swiglu };

struct FeedForwardSpec {
  Activation activation = Activation::swiglu;
  std::size_t hidden = 0;
  bool bias = false;
};

/// Each half reads the normed residual stream, and adds its result to it.
struct LayerSpec {
  AttentionSpec attention;
  FeedForwardSpec feed_forward;
};

enum class NormKind { layer, rms };

/// What `inspect` tells of a model. Where layers differ, the sizes are the first layer's.
struct Summary {
  std::string architecture;
  std::size_t parameters = 0;
  std::size_t layers = 0;
  std::size_t width = 0;
  std::size_t feed_forward = 0;
  std::size_t heads = 0;
  std::size_t kv_heads = 0;
  std::size_t head_size = 0;
};

struct Spec {
  std::string architecture;
  std::size_t width = 0;
  std::size_t vocabulary = 0;
  std::size_t context = 0;
  NormKind norm = NormKind::rms;
  double norm_epsilon = 0;
  bool learned_positions = false;
  bool tied_head = false;
  std::vector<LayerSpec> layers = {};

  [[nodiscard]] Summary summary() const;
};

}  // namespace dtrans::model
