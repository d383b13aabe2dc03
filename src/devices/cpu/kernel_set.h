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
inline constexpr std::size_t kLineFloats = 16;

/// What the integer types need to know about a block of a row, to add its product to the row's sum.
struct BlockTerm {
  std::int32_t start;  ///< Takes off what the weights' offset adds.
  std::int32_t shift;
  std::int32_t rounding;
};

struct MatmulRow {
  const float* source;
  float* result;
  std::size_t position;
  std::size_t expert = 0;
  float scale = 1;  ///< `prepare` multiplies it by the row's own.
};

/// One matrix, or one expert's, and the rows of a step that meet it.
struct MatmulWork {
  const compiler::Program& program;
  const compiler::Matmul& matmul;
  std::span<MatmulRow> rows;
  std::size_t first_output;  ///< With experts, it counts the outputs of those before.

  // Written by `prepare`, and indexed by block, then by row.
  std::byte* operands;
  BlockTerm* terms;
};

/// Each pointer is to the first value that the operation takes or makes.
struct VectorRow {
  const float* source;
  const float* second;
  float* result;
  float* scratch;  ///< With room for the operation's values.
  std::size_t position;
};

/// A `convolution` or a `delta_rule` over the rows of a step.
struct RecurrentWork {
  const compiler::Program& program;
  std::span<const engine::Row> rows;
  const float* source;
  std::size_t source_stride;
  float* result;
  std::size_t result_stride;
  float* states;
  std::size_t state_stride;

  [[nodiscard]] float* state_of(std::size_t row) const {
    return states + rows[row].slot * state_stride;
  }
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

/// All but `matmul`, for the integer types or for the float types.
struct ArithmeticKernels {
  void (*vector)(const compiler::Program& program, const compiler::VectorOp& it,
                 const VectorRow& row);
  void (*append)(const KvHead& cache, std::size_t position, const float* key, const float* value);
  /// At most kTaskQueries, in order of position.
  void (*attend)(const KvHead& cache, std::span<const Query> queries);
  /// These two take one block of the results, for all rows.
  void (*convolve)(const RecurrentWork& work, const compiler::Convolution& it, std::size_t block);
  void (*delta_rule)(const RecurrentWork& work, const compiler::DeltaRule& it, std::size_t block);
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
  ArithmeticKernels integers;
  ArithmeticKernels floats;
  AddProduct add_product;
  MatmulKernels mixed;  ///< For int4 whose bands differ in width.
  /// The rows of int8 that a core multiplies in the time that it takes to read the weights.
  std::size_t free_rows;
};

extern const KernelSet kAvx512Kernels;
extern const KernelSet kAvx512Bf16Kernels;
extern const KernelSet kAvx2Kernels;
const KernelSet& avx_vnni_kernels();
extern const KernelSet kNeonKernels;
extern const KernelSet kPortableKernels;

}  // namespace dtrans::cpu
