#include "compiler/ir/program.h"

#include <algorithm>

#include "base/support/match.h"

namespace dtrans::compiler {

std::size_t Program::inputs_of(const Operation& operation) const {
  return match(
      operation.kind, [](const Matmul& it) { return it.inputs; },
      [](const HeadNorm& it) { return it.values; },
      [&](const Attention& it) {
        const KvCache& cache = kv_caches[it.cache];
        return (it.heads + 2 * cache.kv_heads) * cache.head_size;
      });
}

std::size_t Program::results_of(const Operation& operation) const {
  return match(
      operation.kind, [](const Matmul& it) { return it.results(); },
      [](const HeadNorm& it) { return it.values; },
      [&](const Attention& it) { return it.heads * kv_caches[it.cache].head_size; });
}

std::size_t Program::widest_matmul_input() const {
  std::size_t widest = 0;
  for (const Operation& operation : operations) {
    if (const Matmul* matmul = operation.matmul()) widest = std::max(widest, matmul->inputs);
  }
  return widest;
}

bool Program::has_tied_head() const {
  return has_head &&
         embedding.tokens.offset == std::get<Matmul>(operations.back().kind).weights.offset;
}

std::size_t Program::weight_bytes() const {
  std::size_t bytes = 0;
  for (const Operation& operation : operations) bytes += compiler::weight_bytes(operation);
  return bytes;
}

std::size_t Program::kv_head_bytes(const KvCache& cache) const {
  const std::size_t exponents = is_integer(dtype) ? cache.head_size / kBlock : 0;
  return 2 * (bytes_of(operand_dtype(dtype), cache.head_size) + exponents);
}

std::size_t Program::kv_bytes_per_position() const {
  std::size_t bytes = 0;
  for (const KvCache& cache : kv_caches) bytes += cache.kv_heads * kv_head_bytes(cache);
  return bytes;
}

std::vector<Region> regions_of(const Operation& operation) {
  std::vector<Region> regions = match(
      operation.kind,
      [](const Matmul& it) {
        return std::vector{it.gain(), it.scales, it.bias, it.weights};
      },
      [](const HeadNorm& it) { return std::vector{it.norm.gain}; },
      [](const Attention& /*no constants*/) { return std::vector<Region>(); });
  std::erase_if(regions, [](const Region& region) { return !region.is_present(); });
  return regions;
}

std::size_t weight_bytes(const Operation& operation) {
  std::size_t bytes = 0;
  for (const Region& region : regions_of(operation)) bytes += region.bytes;
  return bytes;
}

std::vector<Region> regions_of(const Program& program) {
  std::vector<Region> regions;
  const auto add = [&](const Region& region) {
    if (region.is_present()) regions.push_back(region);
  };
  for (const Operation& operation : program.operations)
    std::ranges::for_each(regions_of(operation), add);
  if (!program.has_tied_head()) add(program.embedding.tokens);
  add(program.embedding.scales);
  add(program.embedding.positions);
  for (const RopeTable& table : program.rope_tables) add(table.angles);
  return regions;
}

}  // namespace dtrans::compiler
