#include "compiler/ir/program.h"

#include <algorithm>

#include "base/support/match.h"

namespace dtrans::compiler {

std::size_t Program::inputs_of(const Operation& operation) const {
  return match(
      operation.kind,
      [](const Matmul& it) {
        return it.inputs * (it.experts && it.experts->is_down ? it.experts->chosen : 1);
      },
      [](const VectorOp& it) { return it.first + it.terms * it.values; },
      [&](const Attention& it) {
        const KvCache& cache = kv_caches[it.cache];
        return (it.heads + (it.appends ? 2 * cache.kv_heads : 0)) * cache.head_size;
      },
      [](const Convolution& it) { return it.channels; },
      [](const DeltaRule& it) { return it.first_decay() + it.value_heads; },
      [](const Route& it) { return it.experts; });
}

std::size_t Program::results_of(const Operation& operation) const {
  return match(
      operation.kind, [](const Matmul& it) { return it.results(); },
      [](const VectorOp& it) { return it.values; },
      [&](const Attention& it) { return it.heads * kv_caches[it.cache].head_size; },
      [](const Convolution& it) { return it.channels; },
      [](const DeltaRule& it) { return it.value_heads * it.value_size; },
      [](const Route& /*any*/) { return kBlock; });
}

std::size_t Program::widest_matmul_input() const {
  std::size_t widest = 0;
  for (const Operation& operation : operations) {
    if (const Matmul* it = operation.matmul())
      widest = std::max(widest, it->inputs * (it->experts ? it->experts->chosen : 1));
  }
  return widest;
}

bool Program::has_tied_head() const {
  return has_head &&
         embedding.tokens.offset == std::get<Matmul>(operations.back().kind).weights.offset;
}

bool Program::has_state() const {
  return other_stages_have_state ||
         std::ranges::any_of(kv_caches, [&](const KvCache& it) { return slides(it); }) ||
         std::ranges::any_of(operations, [](const Operation& it) { return state_floats(it) > 0; });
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
  for (const KvCache& cache : kv_caches)
    bytes += slides(cache) ? 0 : cache.kv_heads * kv_head_bytes(cache);
  return bytes;
}

std::size_t Program::state_bytes() const {
  std::size_t bytes = 0;
  for (const Operation& operation : operations) bytes += state_floats(operation) * sizeof(float);
  for (const KvCache& cache : kv_caches)
    bytes += slides(cache) ? cache.kv_heads * kv_head_bytes(cache) * cache.window : 0;
  return bytes;
}

std::vector<Region> regions_of(const Operation& operation) {
  std::vector<Region> regions = match(
      operation.kind,
      [](const Matmul& it) {
        return std::vector{it.gain(), it.scales, it.bias, it.weights};
      },
      [](const VectorOp& it) {
        return std::vector{it.norm ? it.norm->gain : Region(), it.scale};
      },
      [](const Attention& /*no constants*/) { return std::vector<Region>(); },
      [](const Convolution& it) {
        return std::vector{it.weights, it.bias};
      },
      [](const DeltaRule& it) { return std::vector{it.rates}; },
      [](const Route& /*no constants*/) { return std::vector<Region>(); });
  std::erase_if(regions, [](const Region& region) { return !region.is_present(); });
  return regions;
}

std::size_t weight_bytes(const Operation& operation) {
  std::size_t bytes = 0;
  for (const Region& region : regions_of(operation)) bytes += region.bytes;
  const Matmul* const matmul = operation.matmul();
  if (matmul == nullptr || !matmul->experts) return bytes;
  const std::size_t shared = matmul->gain().bytes;
  return shared + (bytes - shared) / matmul->experts->count * matmul->experts->chosen;
}

std::size_t state_floats(const Operation& operation) {
  if (const auto* const it = std::get_if<Convolution>(&operation.kind))
    return (it->taps - 1) * it->channels;
  const auto* const it = std::get_if<DeltaRule>(&operation.kind);
  return it != nullptr ? it->value_heads * it->key_size * it->value_size : 0;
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
  if (const auto& it = program.layer_embedding) {
    add(it->tokens);
    add(it->scales);
  }
  for (const RopeTable& table : program.rope_tables) add(table.angles);
  return regions;
}

}  // namespace dtrans::compiler
