// What the kernels are given, and how they are started. Every pointer here is the GPU's.
#pragma once

#include <cuda_runtime.h>

#include <array>
#include <cstdint>

#include "base/numerics/norm.h"
#include "base/numerics/recurrent.h"
#include "base/numerics/tables.h"
#include "compiler/ir/program.h"

namespace dtrans::cuda {

inline constexpr int kBlock = numerics::kBlock;
inline constexpr int kWarp = 32;

/// Four words: what one thread loads at once.
struct alignas(16) Quad {
  std::array<std::uint32_t, 4> words;
};

/// The quads that 64 values fill.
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
  numerics::Activation erf_gelu;
  numerics::Activation tanh;
  numerics::Exp2Series exp2;
  numerics::LogSeries log2;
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

/// Floats for each row of a step, or for each slot.
struct RowBuffer {
  float* start = nullptr;
  int stride = 0;
};

struct RopeWork {
  const Place* places = nullptr;
  const float* angles = nullptr;
  int values = 0;
  int head_size = 0;
};

struct ExpertsWork {
  RowBuffer routes = {};
  int chosen = 0;  ///< 0 for a plain matrix.
  bool is_down = false;
};

struct MatmulWork {
  int rows;
  int blocks;
  int outputs;  ///< With experts, the outputs of one.
  compiler::Epilogue epilogue;
  const Tables* tables;

  RowBuffer source;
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
  RowBuffer result;
  RopeWork rope;
  float cap;
  ExpertsWork experts = {};
  int strips = 0;  ///< For each thread block that streams them. The launch sets it.
};

struct VectorWork {
  int rows;
  int values;
  int terms;
  int group;  ///< For one thread block.
  const Tables* tables;
  RowBuffer source;
  const float* gain;
  numerics::Norm norm;
  RopeWork rope;
  compiler::Combine combine;
  RowBuffer second;
  const float* scale;
  RowBuffer result;
};

struct AttendWork {
  int rows;
  int heads;
  int kv_heads;
  int head_blocks;
  int window;
  bool appends;
  bool rows_share_slots;  ///< If false, no row attends to another of its step.
  const Tables* tables;
  const Place* places;
  RowBuffer qkv;
  RowBuffer result;

  /// This layer's share of page 0: [kv_heads, key tiles then value tiles, quads].
  Quad* cache;
  int page_quads;  ///< From one page to the next.
  /// [slots, cache_blocks]. Without it, each slot has one page, which holds a ring of so many
  /// blocks.
  const std::uint32_t* page_table;
  int cache_blocks;
};

struct RecurrentWork {
  int rows;
  bool rows_share_slots;
  const Tables* tables;
  const Place* places;
  RowBuffer source;
  RowBuffer result;
  RowBuffer states;
};

struct ConvolutionWork {
  RecurrentWork rows;
  int channels;
  int taps;
  const float* weights;
  const float* bias;
  bool has_silu;
};

struct DeltaWork {
  RecurrentWork rows;
  compiler::DeltaRule rule;
  const float* rates;
};

struct RouteWork {
  int rows;
  int experts;
  int chosen;
  bool renormalises;
  const Tables* tables;
  RowBuffer scores;
  RowBuffer routes;
};

struct Launch {
  cudaStream_t stream;
  int multiprocessors;
  bool overlaps;  ///< Whether a kernel may start before the one before it has ended.
};

/// Up to this many rows stream the weights; more share tiles of them.
inline constexpr int kMostStreamedRows = 16;
/// The most quads of operands that a thread block can quantise for itself, as it must for an
/// expert.
inline constexpr int kMostFusedQuads = 2048;

/// Sets `can` if the code that this GPU will run waits for earlier kernels by itself.
cudaError_t kernels_can_overlap(bool& can);

/// Each queues a kernel or two, whose shapes do not depend on the rows' positions.
cudaError_t launch_matmul(DType dtype, const MatmulWork& work, const Launch& launch);
cudaError_t launch_vector(DType dtype, const VectorWork& work, const Launch& launch);
cudaError_t launch_convolution(DType dtype, const ConvolutionWork& work, const Launch& launch);
cudaError_t launch_delta_rule(DType dtype, const DeltaWork& work, const Launch& launch);
cudaError_t launch_route(DType dtype, const RouteWork& work, const Launch& launch);
cudaError_t launch_attend(DType dtype, const AttendWork& work, const Launch& launch);

}  // namespace dtrans::cuda
