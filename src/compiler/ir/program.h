// A Program is a list of fused operations, the buffers between them and the bytes that they read.
// It knows no model family, instruction set or hardware. Every size in it but the vocabulary is a
// multiple of 64: the compiler pads with zeros, so that no device has a tail to handle.
#pragma once

#include <string>
#include <vector>

#include "base/support/pages.h"
#include "compiler/ir/layout.h"
#include "compiler/ir/operation.h"
#include "dtrans/types.h"

namespace dtrans::compiler {

/// Holds up to `width` floats for each row of a step.
struct Buffer {
  std::string name;
  std::size_t width = 0;
};

/// What one attention keeps of each position: keys and values, both [kv_heads, head_size].
struct KvCache {
  std::size_t kv_heads = 0;
  std::size_t head_size = 0;
  std::size_t window = 0;  ///< If set, a query sees only so many positions, with its own.

  bool operator==(const KvCache&) const = default;
};

struct RopeTable {
  std::size_t head_size = 0;
  Region angles;  ///< f32 [context, head_size / 2, 2]: a cosine and a sine for each pair.
};

/// The residual stream starts as a token's row plus a position's.
struct Embedding {
  /// In the integer types, int8 rows. Floats are in tiles, so a tied head serves as both.
  Region tokens;
  Region scales;     ///< In the integer types, f32 [vocabulary].
  Region positions;  ///< f32 [context, width], if positions are learned.
  /// For a LayerNorm, each row's mean over this many columns is taken off. Otherwise 0.
  std::size_t centred_width = 0;
  float factor = 1;  ///< Multiplies a token's row. The integer types fold it into `scales`.
  BufferId buffer = kResidual;
};

struct Program {
  DType dtype = DType::int8;
  std::size_t vocabulary = 0;
  std::size_t context = 0;

  /// A pipeline stage may start or end with the residual stream, in place of tokens and logits.
  bool takes_tokens = true;
  bool has_head = true;  ///< Then the last operation is a matmul, whose results are the logits.
  bool other_stages_have_state = false;

  std::vector<Buffer> buffers;
  std::vector<KvCache> kv_caches;
  std::vector<RopeTable> rope_tables;
  Embedding embedding;
  /// A token's inputs to each layer, in a buffer that lasts through them all.
  std::optional<Embedding> layer_embedding;
  std::vector<Operation> operations;

  std::size_t data_bytes = 0;
  Pages data;  ///< Empty in a program that is only planned.

  template <class T>
  [[nodiscard]] T* at(const Region& region) const {
    return region.is_present() ? data.at<T>(region.offset) : nullptr;
  }

  [[nodiscard]] Weights weights_of(const Matmul& matmul) const {
    return {dtype, at<std::byte>(matmul.weights), matmul.bands};
  }
  /// What holds a matrix's weights on a device that has only int4 and int8.
  [[nodiscard]] DType whole_dtype(const Matmul& matmul) const {
    return matmul.bands.empty() ? dtype : DType::int8;
  }

  [[nodiscard]] std::size_t width() const { return buffers[kResidual].width; }

  /// What a step gives for a row: its logits, or else its residual stream.
  [[nodiscard]] BufferId output_buffer() const {
    return has_head ? operations.back().result : kResidual;
  }
  [[nodiscard]] std::size_t outputs() const { return has_head ? vocabulary : width(); }

  /// The floats of its source that an operation reads, and of its result that it writes.
  [[nodiscard]] std::size_t inputs_of(const Operation& operation) const;
  [[nodiscard]] std::size_t results_of(const Operation& operation) const;
  [[nodiscard]] std::size_t widest_matmul_input() const;

  [[nodiscard]] bool is_head(const Operation& operation) const {
    return has_head && &operation == &operations.back();
  }
  /// Whether the embedding is the head's weights.
  [[nodiscard]] bool has_tied_head() const;

  /// Whether the context is longer than the cache's window. It is then a ring, and has no pages.
  [[nodiscard]] bool slides(const KvCache& cache) const {
    return cache.window > 0 && cache.window < context;
  }
  /// The blocks that hold the windows of a pass's rows, wherever it starts.
  [[nodiscard]] std::size_t ring_blocks(const KvCache& cache, std::size_t pass_rows) const {
    return std::min(numerics::blocks_in(cache.window + pass_rows - 2) + 1,
                    numerics::blocks_in(context));
  }
  /// Whether a sequence keeps anything that cannot be cut back to an earlier position: a ring, or
  /// recurrent state.
  [[nodiscard]] bool has_state() const;

  /// Read for each new token.
  [[nodiscard]] std::size_t weight_bytes() const;
  /// The bytes of one position: for one KV head, and for all the caches that do not slide.
  [[nodiscard]] std::size_t kv_head_bytes(const KvCache& cache) const;
  [[nodiscard]] std::size_t kv_bytes_per_position() const;
  /// The bytes of the recurrent state, and of the positions in every full window.
  [[nodiscard]] std::size_t state_bytes() const;
};

/// The constants that an operation reads, apart from RoPE's table. None is empty.
std::vector<Region> regions_of(const Operation& operation);
/// The bytes of them that one token reads. Only the chosen experts count.
std::size_t weight_bytes(const Operation& operation);

/// The size of the recurrent state that it keeps for a sequence, which starts from zeros at
/// position 0.
std::size_t state_floats(const Operation& operation);

/// Every region, once.
std::vector<Region> regions_of(const Program& program);

}  // namespace dtrans::compiler
