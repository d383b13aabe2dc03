#include "devices/cuda/memory.h"

#include <algorithm>

namespace dtrans::cuda {
namespace {

// Fewer for a large vocabulary, so that the logits of a pass take at most 256 MiB.
std::size_t pass_rows_for(const compiler::Program& program, std::size_t slots) {
  const std::size_t blocks = (std::size_t{1} << 26) / numerics::padded(program.outputs()) / kBlock;
  return std::min(std::clamp<std::size_t>(blocks * kBlock, kBlock, kPassRows),
                  program.context * slots);
}

std::size_t roundings_for(const Sizes& sizes) {
  return numerics::blocks_in(sizes.input) * kPassRows;
}

}  // namespace

std::size_t block_quads(const compiler::Program& program, const compiler::KvCache& cache) {
  return cache.kv_heads * 2 * numerics::blocks_in(cache.head_size) *
         quads_in_tile(compiler::operand_dtype(program.dtype));
}

Sizes::Sizes(const compiler::Program& program, const engine::PageTable& table,
             std::size_t checkpoints)
    : rows(pass_rows_for(program, table.slots())),
      pages(table.pages()),
      states(table.slots() + checkpoints),
      input(program.widest_matmul_input()) {
  for (const compiler::Buffer& buffer : program.buffers) all_buffers += buffer.width;
  for (const compiler::KvCache& it : program.kv_caches) {
    std::size_t& end = program.slides(it) ? state : page;
    cache_starts.push_back(end);
    end += block_quads(program, it) * (program.slides(it) ? program.ring_blocks(it, rows) : 1);
  }
  for (const compiler::Operation& operation : program.operations) {
    operation_starts.push_back(state);
    state += state_floats(operation) * sizeof(float) / sizeof(Quad);
  }
}

Memory::Memory(const compiler::Program& program, const Sizes& sizes, std::size_t table_entries)
    : pages(sizes.pages * sizes.page),
      states(sizes.states * sizes.state),
      page_table(table_entries),
      operands(sizes.rows * sizes.input),
      roundings(roundings_for(sizes)),
      row_scales(sizes.rows) {
  for (const compiler::Buffer& it : program.buffers) buffers.emplace_back(sizes.rows * it.width);
}

// Positions yet to come are multiplied by zero, so they must not hold a NaN. Kernels read the
// roundings of whole groups of rows.
void Memory::clear(const Sizes& sizes, const Stream& stream) const {
  stream.clear(pages.data(), sizes.pages * sizes.page);
  stream.clear(states.data(), sizes.states * sizes.state);
  stream.clear(roundings.data(), roundings_for(sizes));
}

}  // namespace dtrans::cuda
