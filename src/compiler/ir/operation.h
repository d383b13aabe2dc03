// The operations of a Program. Each reads one named buffer and writes one, a row at a time.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <variant>

#include "base/numerics/norm.h"

namespace dtrans::compiler {

/// A place in `Program::data`. Empty if the operation does without.
struct Region {
  std::size_t offset = 0;
  std::size_t bytes = 0;

  [[nodiscard]] bool is_present() const { return bytes > 0; }
};

/// An index in `Program::buffers`.
using BufferId = std::size_t;

/// The residual stream: the only buffer that carries values from one layer to the next.
inline constexpr BufferId kResidual = 0;

struct RmsNorm {
  Region gain;  ///< f32 for each value.
  numerics::Norm constants;
};

/// Rotates neighbouring pairs of values, head by head, by the angles of the row's position.
struct Rope {
  std::size_t table = 0;   ///< An index in `Program::rope_tables`.
  std::size_t values = 0;  ///< The first so many: the queries and the keys.
};

/// What a matmul does with its outputs, after their scale and bias.
enum class Epilogue {
  none,
  rope,
  gelu,
  swiglu,        ///< SiLU of each even output, times the odd one after it.
  add_residual,  ///< Adds them to the result, which is the residual stream.
};

/// epilogue(scales * (weights @ prologue(source)) + bias)
struct Matmul {
  std::size_t inputs = 0;
  std::size_t outputs = 0;
  std::optional<RmsNorm> prologue = {};
  Region scales = {};   ///< f32 [outputs]
  Region bias = {};     ///< f32 [outputs]
  Region weights = {};  ///< [outputs, inputs], in the tiles of layout.h.
  Epilogue epilogue = Epilogue::none;
  Rope rope = {};  ///< For Epilogue::rope.

  [[nodiscard]] Region gain() const { return prologue ? prologue->gain : Region(); }
  [[nodiscard]] std::size_t results() const {
    return epilogue == Epilogue::swiglu ? outputs / 2 : outputs;
  }
};

/// An RMSNorm of each head on its own, and then RoPE: QK norm. It works in place, so its result is
/// its source, and the values after the heads stay as they are.
struct HeadNorm {
  std::size_t values = 0;  ///< In the buffer.
  std::size_t heads = 0;
  std::size_t head_size = 0;
  RmsNorm norm = {};  ///< Its gain is [heads, head_size].
  std::optional<Rope> rope = {};
};

/// The source is [heads + 2 * kv_heads, head_size]: queries, keys, then values. This appends the
/// keys and values to the cache, and gives each query's causal attention: [heads, head_size].
struct Attention {
  std::size_t heads = 0;
  std::size_t cache = 0;  ///< An index in `Program::kv_caches`.
};

struct Operation {
  std::string name;                  ///< Within its layer, such as "qkv".
  std::optional<std::size_t> layer;  ///< The head has none.
  BufferId source = kResidual;
  BufferId result = kResidual;
  /// Visit this with `match`, so that a new kind does not compile until all its users handle it.
  std::variant<Matmul, HeadNorm, Attention> kind;

  /// Null for any other kind.
  [[nodiscard]] const Matmul* matmul() const { return std::get_if<Matmul>(&kind); }
};

}  // namespace dtrans::compiler
