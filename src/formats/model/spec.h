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
inline constexpr std::size_t kLargestExpert = 8192;  ///< Its hidden width.

/// Slows RoPE's frequencies by `factor`. Llama 3 and YaRN spare the fast ones, and LongRoPE has a
/// divisor for each.
struct RopeScaling {
  enum class Kind { none, linear, llama3, yarn, longrope };

  Kind kind = Kind::none;
  double factor = 1;
  double low_frequency_factor = 1;  ///< These two are Llama 3's.
  double high_frequency_factor = 1;
  double original_context = 1;
  double beta_fast = 32;  ///< These three are YaRN's.
  double beta_slow = 1;
  bool truncates = true;

  bool operator==(const RopeScaling&) const = default;
};

/// Any less, and an angle could pass what numerics::cos_sin takes.
inline constexpr float kLeastRopeDivisor = 0.5F;

/// Rotary position embedding.
struct RopeSpec {
  double base = 10000;
  RopeScaling scaling = {};
  std::optional<std::size_t> rotated = {};  ///< How many of a head's values, if not all.
  double magnitude = 1;                     ///< Multiplies the sines and cosines.
  std::vector<float> divisors = {};         ///< If any, one divides each pair's frequency.
  std::vector<float> long_divisors = {};    ///< LongRoPE's, past the original context.

  bool operator==(const RopeSpec&) const = default;
};

/// An RMSNorm of the queries and of the keys, before RoPE.
enum class QkNorm { none, each_head, all_heads };

/// Causal attention. With fewer KV heads than heads it is grouped-query attention (GQA).
struct AttentionSpec {
  std::size_t heads = 0;
  std::size_t kv_heads = 0;
  std::size_t head_size = 0;
  std::optional<double> score_scale = {};  ///< By default, 1 / sqrt(head_size).
  std::optional<RopeSpec> rope = {};
  QkNorm qk_norm = QkNorm::none;
  bool value_norm = false;  ///< With QkNorm::each_head, the values are normed too, with no gain.
  bool keys_are_values = false;  ///< One matrix makes both.
  bool qkv_bias = false;
  bool output_bias = false;
  bool output_gate = false;  ///< The heads' results are multiplied by the sigmoid of a projection.
  std::size_t window = 0;    ///< If set, a query sees only so many positions, with its own.
  /// If set, this layer makes no keys or values, and attends to that earlier layer's.
  std::optional<std::size_t> kv_layer = {};

  [[nodiscard]] double scale() const;
  /// RoPE rotates this many values at the start of each head.
  [[nodiscard]] std::size_t rotated() const { return rope ? rope->rotated.value_or(head_size) : 0; }

  /// Why these heads cannot be run, as in "makes heads of odd size"; empty if they can.
  [[nodiscard]] std::string problem() const;
};

/// C * conv(B * x), where one matrix makes B, C and x.
struct ShortConvSpec {
  std::size_t taps = 0;
  bool bias = false;
};

/// Gated DeltaNet: a convolution, the delta rule, and a gated norm of each head.
struct DeltaNetSpec {
  std::size_t key_heads = 0;
  std::size_t key_size = 0;
  std::size_t value_heads = 0;  ///< Neighbours share a query and a key.
  std::size_t value_size = 0;
  std::size_t taps = 0;

  [[nodiscard]] std::size_t keys() const { return key_heads * key_size; }
  [[nodiscard]] std::size_t values() const { return value_heads * value_size; }
  /// As AttentionSpec::problem.
  [[nodiscard]] std::string problem() const;
};

/// The last two multiply a gate's activation by a second projection.
enum class Activation { gelu, erf_gelu, swiglu, geglu };

/// A softmax over a router's scores chooses the experts, and weighs them.
struct ExpertsSpec {
  std::size_t count = 0;
  std::size_t chosen = 0;
  bool renormalises = false;  ///< So that the weights of the chosen add up to 1.
};

struct FeedForwardSpec {
  Activation activation = Activation::swiglu;
  std::size_t hidden = 0;
  bool bias = false;
  std::optional<ExpertsSpec> experts = {};  ///< They are gated, and have no bias or post-norm.

  [[nodiscard]] bool is_gated() const { return activation >= Activation::swiglu; }
};

/// Each half reads the residual stream, and adds its result to it.
struct LayerSpec {
  AttentionSpec attention;
  FeedForwardSpec feed_forward;
  /// Either of these takes attention's place.
  std::optional<ShortConvSpec> short_conv = {};
  std::optional<DeltaNetSpec> delta_net = {};
  bool pre_norms = true;
  bool post_norms = false;     ///< Each half's result is normed before it is added.
  bool is_parallel = false;    ///< Both halves read the layer's input.
  bool scales_output = false;  ///< With post-norms: the stream is last multiplied by a weight.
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

  std::size_t default_context = kLongestDeclaredContext;  ///< If that is less than `context`.
  double embedding_scale = 1;
  double branch_scale = 1;  ///< Multiplies each half's output matrix.
  double logit_scale = 1;
  double logit_cap = 0;  ///< If set, a logit x becomes cap * tanh(x / cap).
  /// If set, each layer gates a third branch with so many inputs of its own. It needs post-norms.
  std::size_t layer_inputs = 0;

  /// The factor on the per-layer embedding in (norm(projection) + embedding * sqrt(size)) /
  /// sqrt(2).
  [[nodiscard]] double layer_embedding_scale() const;
  [[nodiscard]] Summary summary() const;
};

}  // namespace dtrans::model
