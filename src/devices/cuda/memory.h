// All that a step reads and writes in the GPU's memory, but the constants.
#pragma once

#include <vector>

#include "devices/cuda/resources.h"
#include "devices/cuda/work.h"
#include "engine/page_table.h"

namespace dtrans::cuda {

/// All that changes between two steps of as many rows, beside the embeddings and the page table.
struct StepInputs {
  std::array<Place, kPassRows> places;
  std::array<int, kPassRows> wanted;
};

/// A page is [caches, kv_heads, tiles, quads], for the caches that do not slide. A state holds the
/// others as rings of such blocks, and then each recurrent operation's floats.
struct Sizes {
  Sizes(const compiler::Program& program, const engine::PageTable& table, std::size_t checkpoints);

  [[nodiscard]] std::size_t cache_bytes() const {
    return (pages * page + states * state) * sizeof(Quad);
  }

  std::size_t rows;
  std::size_t pages;
  std::size_t states;
  // In floats for a row.
  std::size_t input;
  std::size_t all_buffers = 0;
  // In quads.
  std::size_t page = 0;
  std::size_t state = 0;
  std::vector<std::size_t> cache_starts;      ///< In a page, or in a state.
  std::vector<std::size_t> operation_starts;  ///< In a state.
};

/// The size of one block of positions.
std::size_t block_quads(const compiler::Program& program, const compiler::KvCache& cache);

struct Memory {
  Memory(const compiler::Program& program, const Sizes& sizes, std::size_t table_entries);

  /// Comes before the first step.
  void clear(const Sizes& sizes, const Stream& stream) const;

  DeviceBuffer<Quad> pages;
  DeviceBuffer<Quad> states;
  DeviceBuffer<engine::Page> page_table;
  DeviceBuffer<StepInputs> inputs{1};
  std::vector<DeviceBuffer<float>> buffers;  ///< The program's, each [rows, width].
  DeviceBuffer<float> operands;
  DeviceBuffer<Rounding> roundings;
  DeviceBuffer<float> row_scales;
};

}  // namespace dtrans::cuda
