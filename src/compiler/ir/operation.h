// The operations of a Program. Each reads a named buffer and writes one, a row at a time.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/numerics/norm.h"
#include "compiler/ir/layout.h"

namespace dtrans::compiler {

/// A place in `Program::data`. Empty if the operation does without.
struct Region {
  std::size_t offset = 0;
  std::size_t bytes = 0;

  [[nodiscard]] bool is_present() const { return bytes > 0; }
};

/// An index in `Program::buffers`.
using BufferId = std::size_t;

/// The residual stream, which carries values from one layer to the next.
inline constexpr BufferId kResidual = 0;

struct RmsNorm {
  Region gain;  ///< f32 for each value.
  numerics::Norm constants;
};

/// Rotates neighbouring pairs of values, head by head, by the angles of the row's position.
struct Rope {
  std::size_t table = 0;   ///< An index in `Program::rope_tables`.
  std::size_t values = 0;  ///< How many leading values rotate: the queries and the keys.
};

/// What a matmul does with its outputs, after their scale and bias.
enum class Epilogue {
  none,
  rope,
  gelu,  ///< In its tanh form.
  erf_gelu,
  swiglu,        ///< SiLU of each even output, times the odd one after it.
  geglu,         ///< The same with GELU.
  soft_cap,      ///< `cap` times tanh.
  add_residual,  ///< Adds them to the result, which is the residual stream.
};

constexpr bool is_gated(Epilogue epilogue) {
  return epilogue == Epilogue::swiglu || epilogue == Epilogue::geglu;
}

/// The experts of a mixture, as matrices stacked by rows. A token is multiplied only by those that
/// its routes name, and their results follow each other in the order of the routes.
struct Experts {
  std::size_t count = 0;
  std::size_t chosen = 0;
  BufferId routes = 0;
  /// For the down projection: each chosen expert has its own inputs, in the same order, and its
  /// results are scaled by its route's weight.
  bool is_down = false;
};

/// epilogue(scales * (weights @ prologue(source)) + bias)
struct Matmul {
  std::size_t inputs = 0;
  std::size_t outputs = 0;  ///< With experts, those of all of them.
  std::optional<RmsNorm> prologue = {};
  Region scales = {};   ///< f32 [outputs]
  Region bias = {};     ///< f32 [outputs]
  Region weights = {};  ///< [outputs, inputs], in the tiles of layout.h.
  Epilogue epilogue = Epilogue::none;
  Rope rope = {};  ///< For Epilogue::rope.
  float cap = 0;   ///< For Epilogue::soft_cap.
  std::optional<Experts> experts = {};
  std::vector<Band> bands = {};  ///< Only if some are wider than the program's int4.

  [[nodiscard]] std::size_t weight_bytes(DType dtype) const {
    if (bands.empty()) return bytes_of(dtype, outputs * inputs);
    return bands.back().offset + bands.back().bits * kBlock * inputs / 8;
  }
  [[nodiscard]] Region gain() const { return prologue ? prologue->gain : Region(); }
  /// The outputs of one expert, or of a plain matrix.
  [[nodiscard]] std::size_t own_outputs() const { return outputs / (experts ? experts->count : 1); }
  [[nodiscard]] std::size_t own_results() const {
    return own_outputs() / (is_gated(epilogue) ? 2 : 1);
  }
  [[nodiscard]] std::size_t results() const {
    return own_results() * (experts ? experts->chosen : 1);
  }
};

/// How a `vector` operation's values meet those of a second operand.
enum class Combine { add, multiply, sigmoid_gate, silu_gate };

struct SecondOperand {
  Combine combine = Combine::add;
  BufferId buffer = 0;
  std::size_t first = 0;
};

/// All that no matmul's epilogue can do: scale * combine(rope(norm(sum of terms)), second). Each
/// step is optional. The results take the place of the values, or start another buffer.
struct VectorOp {
  std::size_t first = 0;  ///< In the source.
  std::size_t values = 0;
  std::size_t terms = 1;  ///< The source holds so many runs of `values`, which are added in order.
  std::optional<RmsNorm> norm = {};
  std::size_t group = 0;  ///< Each run of this many values is normed on its own.
  std::optional<Rope> rope = {};
  std::optional<SecondOperand> second = {};
  Region scale = {};  ///< One f32.
};

/// The source starts with [heads + 2 * kv_heads, head_size]: queries, keys, then values. This
/// appends the keys and values to the cache, and gives each query's causal attention:
/// [heads, head_size].
struct Attention {
  std::size_t heads = 0;
  std::size_t cache = 0;  ///< An index in `Program::kv_caches`.
  /// If false, an earlier layer fills the cache, and the source holds only queries.
  bool appends = true;
};

/// Causal and depthwise, over the source's first `channels`, in place.
struct Convolution {
  std::size_t channels = 0;
  std::size_t taps = 0;
  Region weights = {};  ///< f32 [taps, channels], with the oldest input's first.
  Region bias = {};     ///< f32 [channels]
  bool has_silu = false;
};

/// Linear attention by the gated delta rule. The source starts with queries and keys, both
/// [key_heads, key_size], and values, [value_heads, value_size], which is also the result's shape.
/// Then come the arguments of each value head's beta, and of its decay.
struct DeltaRule {
  std::size_t key_heads = 0;
  std::size_t key_size = 0;
  std::size_t value_heads = 0;
  std::size_t value_size = 0;
  Region rates = {};  ///< f32 [value_heads], for numerics::decay_of.

  [[nodiscard]] constexpr std::size_t first_key() const { return key_heads * key_size; }
  [[nodiscard]] constexpr std::size_t first_value() const { return 2 * first_key(); }
  [[nodiscard]] constexpr std::size_t first_beta() const {
    return first_value() + value_heads * value_size;
  }
  [[nodiscard]] constexpr std::size_t first_decay() const { return first_beta() + value_heads; }
};

/// From a score for each expert to numerics::Routes.
struct Route {
  std::size_t experts = 0;
  std::size_t chosen = 0;
  bool renormalises = false;
};

struct Operation {
  std::string name;                  ///< Within its layer, such as "qkv".
  std::optional<std::size_t> layer;  ///< The head has none.
  BufferId source = kResidual;
  BufferId result = kResidual;
  /// Visit this with `match`, so that a new kind does not compile until all its users handle it.
  std::variant<Matmul, VectorOp, Attention, Convolution, DeltaRule, Route> kind;

  /// Null for any other kind.
  [[nodiscard]] const Matmul* matmul() const { return std::get_if<Matmul>(&kind); }

  /// Where its results start in their buffer.
  [[nodiscard]] std::size_t first_result() const {
    const auto* const vector = std::get_if<VectorOp>(&kind);
    return vector != nullptr && source == result ? vector->first : 0;
  }
};

}  // namespace dtrans::compiler
