#include "fpga/backend/dataflow.h"

#include <algorithm>

#include "base/support/match.h"

namespace dtrans::backend {
namespace {

using compiler::kResidual;
using compiler::Operation;
using compiler::Program;
using compiler::VectorOp;
using isa::Sink;
using numerics::blocks_in;
using numerics::kBlock;

// A range of values that an operation reads from a buffer.
struct Read {
  compiler::BufferId buffer;
  std::size_t first;
  std::size_t count;
  Use use;
};
using Reads = std::vector<Read>;

Reads reads_of(const Program& program, const Operation& operation) {
  const compiler::BufferId source = operation.source;
  const Read all{source, 0, program.inputs_of(operation), Use::input};
  return match(
      operation.kind,
      [&](const compiler::Matmul& /*its routes stay in the router*/) { return Reads{all}; },
      [&](const VectorOp& it) {
        Reads reads = {{source, it.first, it.terms * it.values, Use::input}};
        if (it.second)
          reads.push_back({it.second->buffer, it.second->first, it.values, Use::other});
        return reads;
      },
      [&](const compiler::Attention& it) {
        const std::size_t queries = program.results_of(operation);
        const std::size_t keys = it.appends ? (all.count - queries) / 2 : 0;
        return Reads{{source, 0, queries, Use::query},
                     {source, queries, keys, Use::key},
                     {source, queries + keys, keys, Use::value}};
      },
      [&](const compiler::Convolution& /*it*/) { return Reads{all}; },
      [&](const compiler::DeltaRule& it) {
        return Reads{{source, 0, it.first_key(), Use::query},
                     {source, it.first_key(), it.first_key(), Use::key},
                     {source, it.first_value(), program.results_of(operation), Use::value},
                     {source, it.first_beta(), 2 * it.value_heads, Use::gates}};
      },
      [&](const compiler::Route& /*it*/) { return Reads{all}; });
}

template <class... Kinds>
bool is_one_of(const Operation& operation) {
  return (std::holds_alternative<Kinds>(operation.kind) || ...);
}

bool goes_one_by_one(const Operation& operation) {
  const auto* const vector = std::get_if<VectorOp>(&operation.kind);
  return vector != nullptr ? vector->terms == 1 : is_one_of<compiler::Convolution>(operation);
}

bool can_write_anywhere(const Operation& operation) {
  const compiler::Matmul* const matmul = operation.matmul();
  return matmul != nullptr ? !matmul->experts : is_one_of<VectorOp>(operation);
}

}  // namespace

// A block of results, as its last reader takes it.
struct Dataflow::Taken {
  std::size_t readers = 0;
  std::size_t reader = 0;
  Use use = Use::other;
  Use final_use = Use::other;
  std::size_t offset = 0;  // Among the blocks that it takes in that way,
  std::size_t of = 0;      // which are so many.

  [[nodiscard]] bool goes_with(const Taken& before) const {
    if (readers != 1 || use == Use::other) return before.readers != 1 || before.use == Use::other;
    return before.readers == 1 && reader == before.reader && use == before.use &&
           final_use == before.final_use;
  }
};

Dataflow::Dataflow(const Program& program)
    : program_(program),
      segments_(program.operations.size()),
      own_blocks_(segments_.size()),
      gathered_blocks_(segments_.size()) {
  std::vector<std::vector<Taken>> taken = find_readers();
  for (std::size_t index = taken.size(); index-- > 0;) {
    for (Taken& it : taken[index]) {
      if (it.use == Use::input && goes_one_by_one(program.operations[it.reader]) &&
          !taken[it.reader].empty())
        it.final_use = taken[it.reader][it.offset].final_use;
    }
    cut(index, taken[index]);
  }
  lay_out_scratch();
}

std::vector<std::vector<Dataflow::Taken>> Dataflow::find_readers() const {
  std::vector<std::vector<Taken>> taken(program_.operations.size());
  std::vector<std::vector<Taken*>> latest;
  latest.reserve(program_.buffers.size());
  for (const compiler::Buffer& buffer : program_.buffers)
    latest.emplace_back(blocks_in(buffer.width));

  for (std::size_t index = 0; index < taken.size(); ++index) {
    const Operation& operation = program_.operations[index];
    for (const auto& [buffer, first, count, use] : reads_of(program_, operation)) {
      for (std::size_t block = 0; block < blocks_in(count); ++block) {
        if (Taken* const it = latest[buffer].at(first / kBlock + block))
          *it = {it->readers + 1, index, use, use, block, blocks_in(count)};
      }
    }
    if (operation.result == kResidual || program_.is_head(operation)) continue;
    taken[index].resize(program_.results_of(operation) / kBlock);
    for (std::size_t block = operation.first_result() / kBlock; Taken & it : taken[index])
      latest[operation.result].at(block++) = &it;
  }
  return taken;
}

void Dataflow::cut(std::size_t operation, const std::vector<Taken>& blocks) {
  std::vector<Segment>& segments = segments_[operation];
  if (blocks.empty()) {
    segments.push_back(
        {0, program_.results_of(program_.operations[operation]) / kBlock, Sink::buffer});
  }
  for (std::size_t first = 0, end = 0; first < blocks.size(); first = end) {
    while (++end < blocks.size() && blocks[end].goes_with(blocks[first])) {
    }
    Segment& segment = segments.emplace_back(Segment{first, end - first});
    const Taken& taken = blocks[first];
    if (taken.readers != 1 || taken.use == Use::other) continue;
    segment.reader = taken.reader;
    segment.use = taken.use;
    segment.final_use = taken.final_use;
    segment.is_whole = segment.blocks == taken.of;
    segment.sink = sink_for(operation, segment);
    segment.gathers = can_gather(operation, segment, taken.offset);
    segment.is_set_apart = taken.reader == operation + 1 &&
                           is_one_of<compiler::Convolution>(program_.operations[taken.reader]) &&
                           can_write_anywhere(program_.operations[operation]);
    own_blocks_[taken.reader] += segment.blocks;
    gathered_blocks_[taken.reader] += segment.gathers ? segment.blocks : 0;
  }
  std::ranges::sort(segments, {},
                    [](const Segment& it) { return std::pair(it.final_use, it.first); });
}

bool Dataflow::is_next_in_array(std::size_t operation, std::size_t reader) const {
  for (std::size_t between = operation + 1; between < reader; ++between) {
    const Operation& it = program_.operations[between];
    if (is_one_of<compiler::Matmul, compiler::Attention>(it) || it.result == kResidual)
      return false;
  }
  return true;
}

Sink Dataflow::sink_for(std::size_t operation, const Segment& segment) const {
  const std::size_t reader = segment.reader.value_or(0);
  if (!segment.is_whole || !is_next_in_array(operation, reader) ||
      !is_one_of<compiler::Matmul, compiler::Attention>(program_.operations[reader]) ||
      is_one_of<compiler::DeltaRule, compiler::Route>(program_.operations[operation]))
    return Sink::scratch;
  if (segment.use == Use::key) return Sink::keys;
  return segment.use == Use::value ? Sink::values : Sink::buffer;
}

// The norm is gathered before the pipeline's last multiplication, so a gate rules it out.
bool Dataflow::can_gather(std::size_t operation, const Segment& segment, std::size_t offset) const {
  const Operation& writer = program_.operations[operation];
  const compiler::Matmul* const matmul = writer.matmul();
  const bool is_plain = matmul != nullptr
                            ? matmul->epilogue == compiler::Epilogue::none && !matmul->experts
                            : is_one_of<compiler::Convolution, compiler::DeltaRule>(writer);
  const auto* const it =
      std::get_if<VectorOp>(&program_.operations[segment.reader.value_or(0)].kind);
  return is_plain && it != nullptr && it->norm && it->terms == 1 &&
         offset * kBlock % it->group == 0 && segment.blocks * kBlock % it->group == 0;
}

bool Dataflow::has_factors(std::size_t operation) const {
  return gathered_blocks_[operation] * kBlock ==
         program_.results_of(program_.operations[operation]);
}

bool Dataflow::owns_source(std::size_t operation) const {
  return own_blocks_[operation] * kBlock ==
         reads_of(program_, program_.operations[operation]).front().count;
}

bool Dataflow::has_inputs_apart(std::size_t operation) const {
  std::size_t blocks = 0;
  for (const Segment& it : segments_.at(operation - 1)) blocks += it.is_set_apart ? it.blocks : 0;
  return blocks * kBlock == program_.inputs_of(program_.operations[operation]);
}

std::optional<std::size_t> Dataflow::residual_reader(std::size_t operation) const {
  const std::size_t next = operation + 1;
  if (next < program_.operations.size() && program_.operations[next].source == kResidual &&
      program_.operations[next].matmul() != nullptr)
    return next;
  return std::nullopt;
}

// Each buffer has its own place, as far as the last of its blocks that is kept.
void Dataflow::lay_out_scratch() {
  std::vector<std::size_t> blocks(program_.buffers.size());
  if (const auto& it = program_.layer_embedding)
    blocks[it->buffer] = program_.buffers[it->buffer].width / kBlock;
  std::size_t apart = 0;
  for (std::size_t index = 0; index < segments_.size(); ++index) {
    const Operation& operation = program_.operations[index];
    for (const Segment& it : segments_[index]) {
      if (it.sink != Sink::scratch) continue;
      std::size_t& end = it.is_set_apart ? apart : blocks[operation.result];
      end = std::max(end, operation.first_result() / kBlock + it.first + it.blocks);
    }
  }
  first_blocks_ = {0};
  for (const std::size_t count : blocks) first_blocks_.push_back(first_blocks_.back() + count);
  scratch_blocks_ = first_blocks_.back() + apart;
}

}  // namespace dtrans::backend
