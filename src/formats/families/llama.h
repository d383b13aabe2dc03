// What the many families that descend from Llama start from.
#pragma once

#include "formats/families/family.h"

namespace dtrans::families {

/// What transformers takes for keys that a family's config leaves out. A size of 0 must be given,
/// unless it follows from the others.
struct LlamaDefaults {
  std::size_t heads = 0;
  std::size_t kv_heads = 0;
  std::size_t head_size = 0;
  std::size_t vocabulary = 0;
  double norm_epsilon = 1e-6;
  bool tied_head = false;
  model::Activation activation = model::Activation::swiglu;
  /// Null if the family reads RoPE's keys itself.
  std::optional<model::RopeDefaults> rope = model::RopeDefaults();
  std::size_t context = 2048;
  const char* hidden_key = "intermediate_size";
};

/// Reads Llama's keys, except those for biases.
Spec read_llama_like_config(const Json& config, const LlamaDefaults& defaults = {});

/// Follows `attention_bias`, and `mlp_bias` if the family has it.
void read_biases(const Json& config, bool has_mlp_bias, Spec& spec);

/// Qwen's keys for a window, which `use_sliding_window` switches on.
void read_qwen_windows(const Json& config, Spec& spec);

Spec read_llama_like_gguf(const model::Gguf& gguf, model::TensorList& tensors);
/// The same, for a family that reads the experts' keys itself.
Spec read_llama_like_gguf_with_experts(const model::Gguf& gguf, model::TensorList& tensors);

void set_qk_norm(model::QkNorm kind, Spec& spec);

/// A layer's tensors. Only those that its spec calls for are opened.
struct LlamaNames {
  const char* attention_norm;
  const char* query;
  const char* key;
  const char* value;
  const char* query_norm;
  const char* key_norm;
  const char* attention_output;
  const char* attention_post_norm;
  const char* feed_forward_norm;
  const char* gate;  ///< If null, it is the first half of `up`.
  const char* up;
  const char* down;
  const char* feed_forward_post_norm;
  const char* qkv = nullptr;  ///< If set, one matrix in place of three.
  /// Whether RoPE's pairs are neighbours already. Otherwise they are half a head apart.
  bool has_neighbouring_pairs = false;
};

inline constexpr LlamaNames kLlamaNames{.attention_norm = "input_layernorm",
                                        .query = "self_attn.q_proj",
                                        .key = "self_attn.k_proj",
                                        .value = "self_attn.v_proj",
                                        .query_norm = "self_attn.q_norm",
                                        .key_norm = "self_attn.k_norm",
                                        .attention_output = "self_attn.o_proj",
                                        .attention_post_norm = "post_attention_layernorm",
                                        .feed_forward_norm = "post_attention_layernorm",
                                        .gate = "mlp.gate_proj",
                                        .up = "mlp.up_proj",
                                        .down = "mlp.down_proj",
                                        .feed_forward_post_norm = "post_feedforward_layernorm"};

inline constexpr LlamaNames kGgufNames{.attention_norm = "attn_norm",
                                       .query = "attn_q",
                                       .key = "attn_k",
                                       .value = "attn_v",
                                       .query_norm = "attn_q_norm",
                                       .key_norm = "attn_k_norm",
                                       .attention_output = "attn_output",
                                       .attention_post_norm = "post_attention_norm",
                                       .feed_forward_norm = "ffn_norm",
                                       .gate = "ffn_gate",
                                       .up = "ffn_up",
                                       .down = "ffn_down",
                                       .feed_forward_post_norm = "post_ffw_norm"};

/// Leaves out what takes attention's place, and experts.
Layer open_named(const LayerTensors& it, const LlamaNames& names);

Layer open_llama_layer(const LayerTensors& it);
/// For the families whose RoPE pairs llama.cpp's converter makes neighbours.
Layer open_llama_gguf_layer(const LayerTensors& it);
/// For a GGUF file whose RoPE pairs lie as in transformers, which llama.cpp calls NeoX's order.
Layer open_neox_gguf_layer(const LayerTensors& it);

/// Llama's names, with layers opened by `open_layer`.
model::CheckpointNames llama_names(model::OpenLayer open_layer = open_llama_layer);

}  // namespace dtrans::families
