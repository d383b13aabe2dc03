// A Program is a short list of fused operations and the bytes that they read. It knows no model
// family, instruction set or hardware. Every size in it but the vocabulary is a multiple of 64:
// the compiler pads with zeros, so that no device has a tail to handle.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/numerics/norm.h"
#include "base/support/pages.h"
#include "compiler/ir/layout.h"
#include "dtrans/types.h"

namespace dtrans::compiler {

/// A place in `Program::data`. Empty if the operation does without.
struct Region {
  std::size_t offset = 0;
  std::size_t bytes = 0;

  [[nodiscard]] bool is_present() const { return bytes > 0; }
};

enum class Role { qkv, attention_output, up, down, head };

/// What a `linear` does with its outputs, after their scale and bias.
enum class Finish {
  split_heads,   ///< Queries, keys, values: turn the first two if rotary, append the last two.
  add_residual,  ///< Adds them to the residual stream.
  gelu,          ///< Passes them on through GELU.
  gated_silu,    ///< Passes on SiLU of each even output times the odd one after it.
  logits,        ///< Returns them.
};

/// With a norm it reads the residual stream; without, the result of the operation before it.
struct Linear {
  Role role = Role::head;
  std::size_t layer = 0;
  std::size_t inputs = 0;
  std::size_t outputs = 0;
  Finish finish = Finish::logits;
  Region gain;     ///< f32 for each input: the norm's. Present exactly if there is a norm.
  Region scales;   ///< f32 for each output.
  Region bias;     ///< f32 for each output.
  Region weights;  ///< See layout.h.

  [[nodiscard]] bool has_norm() const { return gain.is_present(); }
  /// What is left of the outputs once they are finished: a gate yields nothing.
  [[nodiscard]] std::size_t results() const {
    return finish == Finish::gated_silu ? outputs / 2 : outputs;
  }
  [[nodiscard]] std::size_t bytes() const {
    return gain.bytes + scales.bytes + bias.bytes + weights.bytes;
  }
};

/// Causal attention of the queries just made over this layer's KV cache.
struct Attend {
  std::size_t layer = 0;
};

using Operation = std::variant<Linear, Attend>;

/// The residual stream starts as a token's row plus a position's.
struct Embedding {
  /// In the integer types, int8 rows. Floats are in tiles, so a tied head serves as both.
  Region tokens;
  Region scales;     ///< In the integer types, f32 for each token.
  Region positions;  ///< f32 rows; absent if positions are rotary.
  bool shares_head = false;
  /// For a LayerNorm, each row's mean over this many columns is taken off. Otherwise 0.
  std::size_t centred_width = 0;
};

struct Program {
  DType dtype = DType::int8;
  std::size_t layers = 0;
  std::size_t width = 0;
  std::size_t hidden = 0;
  std::size_t heads = 0;
  std::size_t kv_heads = 0;
  std::size_t head_size = 0;
  std::size_t vocabulary = 0;
  std::size_t context = 0;
  numerics::Norm norm;

  /// A stage of a model that cards share may start or end with the residual stream, in place of
  /// tokens and logits.
  bool takes_tokens = true;
  bool has_head = true;

  Embedding embedding;
  Region rotary;  ///< For each position, an f32 cosine and sine for each pair of a head.
  std::vector<Operation> operations;

  std::size_t data_bytes = 0;
  Pages data;  ///< Empty in a program that is only planned.

  template <class T>
  [[nodiscard]] T* at(const Region& region) const {
    return region.is_present() ? data.at<T>(region.offset) : nullptr;
  }

  [[nodiscard]] Weights weights_of(const Linear& linear) const {
    return {dtype, at<std::byte>(linear.weights)};
  }

  /// The outputs of a `split_heads` that the rotary embedding turns: the first this many.
  [[nodiscard]] std::size_t rotary_outputs() const {
    return rotary.is_present() ? (heads + kv_heads) * head_size : 0;
  }

  /// Of a row: its logits, or else its residual stream.
  [[nodiscard]] std::size_t outputs() const { return has_head ? vocabulary : width; }

  /// Read for each new token.
  [[nodiscard]] std::size_t weight_bytes() const;
  [[nodiscard]] std::size_t kv_bytes_per_position() const;
};

struct NamedRegion {
  std::string name;  ///< Such as "layer3.qkv.weights".
  Region* region;
};

/// Those that are present, in order. An embedding that shares the head's weights is not listed.
std::vector<NamedRegion> regions_of(Program& program);

/// The name that all tools use for an operation, such as "layer3.qkv".
std::string operation_name(const Operation& operation);

/// Stands for the embedding where an operation's index is wanted.
inline constexpr std::size_t kEmbedding = ~std::size_t{0};
std::string operation_name(const Program& program, std::size_t index);
std::optional<std::size_t> layer_of(const Program& program, std::size_t index);

std::string describe(const Program& program, const Operation& operation);

}  // namespace dtrans::compiler
