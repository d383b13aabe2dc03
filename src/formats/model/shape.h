// What a model computes, without its weights: all that config.json or a file's header says.
#pragma once

#include <cstddef>
#include <string>

#include "base/numerics/block.h"

namespace dtrans::model {

inline constexpr std::size_t kMostLayers = 1024;
inline constexpr std::size_t kMostHeads = 1024;
inline constexpr std::size_t kLargestVocabulary = std::size_t{1} << 21;
inline constexpr std::size_t kLongestDeclaredContext = std::size_t{1} << 30;
inline constexpr std::size_t kLargestWidth = numerics::kLongestRow / 4;

enum class NormKind { layer, rms };
enum class FeedForward { gelu, gated_silu };
enum class Positions { learned, rotary };

/// Slows the rotary frequencies by `factor`. Llama 3 spares the fast ones.
struct RotaryScaling {
  enum class Kind { none, linear, llama3 };

  Kind kind = Kind::none;
  double factor = 1;
  double low_frequency_factor = 1;
  double high_frequency_factor = 1;
  double original_context = 1;
};

struct Shape {
  std::string architecture;
  std::size_t layers = 0;
  std::size_t width = 0;
  std::size_t hidden = 0;  ///< The feed-forward width.
  std::size_t heads = 0;
  std::size_t kv_heads = 0;
  std::size_t head_size = 0;
  std::size_t vocabulary = 0;
  std::size_t context = 0;

  NormKind norm = NormKind::rms;
  double norm_epsilon = 0;
  FeedForward feed_forward = FeedForward::gated_silu;
  Positions positions = Positions::rotary;
  double rotary_base = 0;
  RotaryScaling rotary_scaling = {};

  bool scores_over_root_head_size = true;
  bool scores_over_layer_number = false;

  bool qkv_bias = false;
  bool attention_output_bias = false;
  bool feed_forward_bias = false;
  bool tied_head = false;

  [[nodiscard]] std::size_t parameters() const;

  /// Sets all that GPT-2 does otherwise than Llama.
  void make_gpt2();

  /// Why the heads cannot be run, as in "makes heads of odd size"; empty if they can.
  [[nodiscard]] std::string problem_with_heads() const;
};

}  // namespace dtrans::model
