// The entry points that each instruction set provides. Each call is one thread's task; the device
// decides what the tasks are.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "compiler/ir/program.h"
#include "devices/cpu/kv_cache.h"
#include "engine/device.h"

namespace dtrans::cpu {

/// The most rows in one `matmul` task: their sums and one tile of weights fit the L1 cache.
inline constexpr std::size_t kTaskRows = 96;
inline constexpr std::size_t kTaskQueries = 24;

/// What the integer types need to know about a block of a row, to add its product to the row's sum.
struct BlockTerm {
  std::int32_t start;  ///< Takes off what the weights' offset adds.
  std::int32_t shift;
  std::int32_t rounding;
};

/// One `matmul` over the rows of a step.
struct MatmulWork {
  const compiler::Program& program;
  const compiler::Matmul& matmul;
  std::span<const engine::Row> rows;
  const float* source;
  std::size_t source_stride;
  float* result;
  std::size_t result_stride;

  // Written by `prepare`. The first two are indexed by block, then by row.
  std::byte* operands;
  BlockTerm* terms;
  float* row_scales;
};

struct Query {
  const float* values;
  float* result;
  std::size_t position;
};

struct MatmulKernels {
  /// Norms and quantises one row of the source.
  void (*prepare)(const MatmulWork& work, std::size_t row);
  /// Computes 64 outputs of at most kTaskRows rows, with their epilogue.
  void (*multiply)(const MatmulWork& work, std::size_t band, std::size_t first_row,
                   std::size_t rows);
};

/// Runs the operation on one row, in place.
using HeadNormKernel = void (*)(const compiler::Program& program, const compiler::HeadNorm& norm,
                                std::size_t position, float* row);

struct AttendKernels {
  void (*append)(const KvHead& cache, std::size_t position, const float* key, const float* value);
  /// At most kTaskQueries, in order of position.
  void (*attend)(const KvHead& cache, std::span<const Query> queries);
};

/// 64 by 64 floats, row by row.
struct alignas(64) FloatTile {
  using Row = std::array<float, numerics::kBlock>;
  std::array<Row, numerics::kBlock> rows{};
};

/// Adds the product of two matrices to `sum`, with the same bits on every instruction set.
using AddProduct = void (*)(const FloatTile& left, const FloatTile& right, FloatTile& sum);

struct KernelSet {
  std::array<MatmulKernels, static_cast<std::size_t>(DType::stored)> matmul;  ///< By DType.
  HeadNormKernel integer_head_norm;
  HeadNormKernel float_head_norm;
  AttendKernels integer_attention;
  AttendKernels float_attention;
  AddProduct add_product;
};

extern const KernelSet kAvx512Kernels;
extern const KernelSet kAvx512Bf16Kernels;
extern const KernelSet kAvx2Kernels;
extern const KernelSet kNeonKernels;
extern const KernelSet kPortableKernels;

}  // namespace dtrans::cpu
