// What the kernels are given, and how they are started. Every pointer here is the GPU's.
#pragma once

#include <cuda_runtime.h>

#include <array>
#include <cstdint>

#include "base/numerics/norm.h"
#include "base/numerics/tables.h"
#include "compiler/ir/program.h"

namespace dtrans::cuda {

inline constexpr int kBlock = numerics::kBlock;
inline constexpr int kWarp = 32;

/// Four words: what one thread loads at once.
struct alignas(16) Quad {
  std::array<std::uint32_t, 4> words;
};

/// A matrix is cut into strips of this many outputs. A strip holds a quad of each output's weights
/// in turn, so that eight threads read one line. Integers are signed.
inline constexpr int kStrip = 8;

/// Of 64 values.
constexpr int quads_in_block(DType dtype) {
  return static_cast<int>(compiler::bytes_of(dtype, kBlock) / sizeof(Quad));
}

/// A tile of the KV cache is like a strip of 64 outputs, which are positions for keys and elements
/// for values. In int8, a line with each position's exponent follows.
constexpr int quads_in_tile(DType operands) {
  return kBlock * quads_in_block(operands) + (operands == DType::int8 ? kStrip : 0);
}

struct Tables {
  numerics::Table reciprocal;
  numerics::Table inverse_root;
  numerics::Table powers;
  numerics::Activation gelu;
  numerics::Activation silu;
};

struct Place {
  int slot;
  int position;
};

struct RowScale {
  int exponent;  ///< The largest of its blocks'.
  float scale;
};

struct MatmulWork {
  int rows;
  int blocks;
  int outputs;
  compiler::Epilogue epilogue;
  const Tables* tables;

  const float* source;
  const int* source_rows;  ///< Null if all are taken, in order.
  const float* gain;
  numerics::Norm norm;

  // From `prepare` to the multiplication, by row.
  Quad* operands;
  int* exponents;
  RowScale* row_scales;

  const Quad* weights;
  const float* scales;
  const float* bias;
  float* result;

  const Place* places;
  const float* rope_angles;
  int rope_outputs;
  int head_size;
};

struct AttendWork {
  int rows;
  int heads;
  int kv_heads;
  int head_blocks;
  const Tables* tables;
  const Place* places;
  const float* qkv;
  float* result;

  /// This layer's share of page 0: [kv_heads, key tiles then value tiles, quads].
  Quad* cache;
  int page_quads;                   ///< From one page to the next.
  const std::uint32_t* page_table;  ///< [slots, cache_blocks]
  int cache_blocks;
};

struct Launch {
  cudaStream_t stream;
  int resident_warps;  ///< That the whole GPU holds at once.
};

/// Up to this many rows stream the weights; more share tiles of them.
inline constexpr int kMostStreamedRows = 16;

/// Each queues two kernels, whose shapes do not depend on the rows' positions.
cudaError_t launch_matmul(DType dtype, const MatmulWork& work, const Launch& launch);
cudaError_t launch_attend(DType dtype, const AttendWork& work, const Launch& launch);

}  // namespace dtrans::cuda
