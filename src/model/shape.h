// What a model computes, without its weights: all that config.json says.
#pragma once

#include <cstddef>
#include <string>

namespace dtrans::model {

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
};

}  // namespace dtrans::model
