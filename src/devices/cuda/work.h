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

/// Of 64 values.
constexpr int quads_in_block(DType dtype) {
  return static_cast<int>(compiler::bytes_of(dtype, kBlock) / sizeof(Quad));
}

/// Weights are [strips, blocks of inputs, quads, lanes], as the tensor cores take them. A strip is
/// 16 outputs. Of each block, lane 4g + t has a fragment: the weights of outputs g and g + 8, a
/// word of each in turn, that meet quads t, t + 4, ... of the operands. Integers are signed.
inline constexpr int kStrip = 16;
inline constexpr int kOutputLanes = 4;
constexpr int quads_in_fragment(DType dtype) { return kStrip * quads_in_block(dtype) / kWarp; }

/// A tile of the KV cache is [quads, 64]. The 64 are positions for keys, and elements for values.
/// In int8, a line of 128 bytes with each position's exponent follows.
constexpr int quads_in_tile(DType operands) {
  return kBlock * quads_in_block(operands) + (operands == DType::int8 ? 8 : 0);
}

inline constexpr int kPassRows = 512;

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

/// How a block's product is rounded to its row's exponent: `(product + half) >> shift`.
struct alignas(8) Rounding {
  int half;
  int shift;
};

struct MatmulWork {
  int rows;
  int blocks;
  int outputs;
  int strips;  ///< For each thread block that streams them. The launch sets it.
  compiler::Epilogue epilogue;
  const Tables* tables;

  const float* source;
  const int* source_rows;  ///< Null if all are taken, in order.
  const float* gain;
  numerics::Norm norm;

  // From `prepare` to the multiplication.
  Quad* operands;       ///< [rows, blocks, quads]
  Rounding* roundings;  ///< [blocks, kPassRows]
  float* row_scales;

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
  bool rows_share_slots;  ///< Otherwise no row attends to another of its step.
};

struct Launch {
  cudaStream_t stream;
  int multiprocessors;
  bool overlaps;  ///< Whether a kernel may start before the one before it has ended.
};

/// Up to this many rows stream the weights; more share tiles of them.
inline constexpr int kMostStreamedRows = 16;

/// Sets `can` if the code that this GPU will run waits for earlier kernels by itself.
cudaError_t kernels_can_overlap(bool& can);

/// Each queues a kernel or two, whose shapes do not depend on the rows' positions.
cudaError_t launch_matmul(DType dtype, const MatmulWork& work, const Launch& launch);
cudaError_t launch_attend(DType dtype, const AttendWork& work, const Launch& launch);

}  // namespace dtrans::cuda
