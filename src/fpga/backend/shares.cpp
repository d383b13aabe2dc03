#include "fpga/backend/shares.h"

#include <algorithm>

#include "base/support/counting.h"
#include "base/support/match.h"

namespace dtrans::backend {
namespace {

using compiler::kResidual;
using compiler::Operation;
using compiler::Program;
using compiler::VectorOp;
using numerics::blocks_in;
using numerics::kBlock;

// The first card has a largest share.
Span share_of(std::size_t count, std::size_t index, std::size_t parts) {
  const std::size_t first = divide_up(count * index, parts);
  return {first, divide_up(count * (index + 1), parts) - first};
}

Span scaled(Span it, std::size_t size) { return {it.first * size, it.count * size}; }

// The groups of that size which it touches.
Span groups_of(Span it, std::size_t size) {
  return {it.first / size, it.count == 0 ? 0 : divide_up(it.end(), size) - it.first / size};
}

Span joined(Span one, Span other) {
  if (one.count == 0 || other.count == 0) return other.count == 0 ? one : other;
  const std::size_t first = std::min(one.first, other.first);
  return {first, std::max(one.end(), other.end()) - first};
}

struct HeadShape {
  std::size_t groups = 0;
  std::size_t members = 0;
  std::size_t blocks = 0;  // How many blocks one head's results fill.
};

std::optional<HeadShape> head_shape(const Program& program, const Operation& operation) {
  if (const auto* const it = std::get_if<compiler::Attention>(&operation.kind)) {
    const compiler::KvCache& cache = program.kv_caches[it->cache];
    return HeadShape{cache.kv_heads, it->heads / cache.kv_heads, cache.head_size / kBlock};
  }
  if (const auto* const it = std::get_if<compiler::DeltaRule>(&operation.kind))
    return HeadShape{it->key_heads, it->value_heads / it->key_heads, it->value_size / kBlock};
  return std::nullopt;
}

// With fewer groups than cards, each group goes to several cards, which share its members out.
Span deal_heads(const HeadShape& shape, RingPlace place) {
  if (shape.groups >= place.cards)
    return scaled(share_of(shape.groups, place.index, place.cards), shape.members);
  const std::size_t group = place.index * shape.groups / place.cards;
  const Span cards = share_of(place.cards, group, shape.groups);
  const Span members = share_of(shape.members, place.index - cards.first, cards.count);
  return {group * shape.members + members.first, members.count};
}

// A scale takes a pass of its own through the scratch buffer, which reads the residual stream from
// its start.
bool can_split_residual(const Program& program) {
  return std::ranges::none_of(program.operations, [](const Operation& it) {
    const auto* const vector = std::get_if<VectorOp>(&it.kind);
    return vector != nullptr && vector->scale.is_present();
  });
}

}  // namespace

Shares::Shares(const Program& program, const Dataflow& dataflow, RingPlace place)
    : program_(program),
      place_(place),
      splits_residual_(place.cards > 1 && can_split_residual(program)),
      residual_(splits_residual_ ? share_of(program.width() / kBlock, place.index, place.cards)
                                 : Span{0, program.width() / kBlock}),
      segments_(program.operations.size()),
      heads_(segments_.size()) {
  for (const compiler::Buffer& buffer : program.buffers)
    needed_.emplace_back(blocks_in(buffer.width));
  for (std::size_t index = segments_.size(); index-- > 0;) {
    const Operation& operation = program.operations[index];
    for (Segment segment : dataflow.segments_of(index)) {
      const Span own = own_part(index, segment);
      segment.first = own.count > 0 ? own.first : segment.first;
      segment.blocks = own.count;
      segments_[index].push_back(segment);
    }
    take_heads(index);
    if (operation.result != kResidual && !program.is_head(operation)) {
      const auto first = static_cast<std::ptrdiff_t>(operation.first_result() / kBlock);
      std::fill_n(needed_[operation.result].begin() + first, program.results_of(operation) / kBlock,
                  false);
    }
    need_sources(index);
  }
}

Span Shares::blocks_of(std::size_t operation) const {
  Span all;
  for (const Segment& it : segments_[operation]) all = joined(all, {it.first, it.blocks});
  return all;
}

bool Shares::is_gathered(std::size_t operation, const Segment& segment) const {
  const Operation& it = program_.operations[operation];
  if (it.result == kResidual) return splits_residual_;
  return place_.cards > 1 && !program_.is_head(it) && segment.sink == isa::Sink::buffer &&
         segment.use == Use::input;
}

// Results that come from heads, through norms and gates, are dealt out as those heads are.
Span Shares::dealt(std::size_t operation, const Segment& segment) const {
  std::size_t grain = 1;
  for (std::size_t index = operation + 1; index-- > 0;) {
    const Operation& it = program_.operations[index];
    if (const auto shape = head_shape(program_, it);
        shape && program_.results_of(it) == segment.blocks * kBlock) {
      const Span own = scaled(deal_heads(*shape, place_), shape->blocks);
      return {segment.first + own.first, own.count};
    }
    const auto* const vector = std::get_if<VectorOp>(&it.kind);
    if (vector == nullptr) break;
    if (index == operation && vector->norm && vector->group < vector->values)
      grain = vector->group / kBlock;
  }
  const Span own = scaled(share_of(segment.blocks / grain, place_.index, place_.cards), grain);
  return {segment.first + own.first, own.count};
}

Span Shares::own_part(std::size_t operation, const Segment& segment) const {
  const Operation& it = program_.operations[operation];
  const compiler::Matmul* const matmul = it.matmul();
  const std::size_t blocks =
      matmul != nullptr && matmul->experts ? matmul->own_results() / kBlock : segment.blocks;
  if (it.result == kResidual) return residual_;
  if (place_.cards == 1 || std::holds_alternative<compiler::Route>(it.kind))
    return {segment.first, blocks};
  if (program_.is_head(it) || is_gathered(operation, segment))
    return dealt(operation, {segment.first, blocks});
  Span own;
  for (std::size_t block = 0; block < segment.blocks; ++block) {
    if (needed_[it.result][it.first_result() / kBlock + segment.first + block])
      own = joined(own, {segment.first + block % blocks, 1});
  }
  return own;
}

// An instruction takes whole heads, so it may make more than is needed.
void Shares::take_heads(std::size_t operation) {
  const std::optional<HeadShape> shape = head_shape(program_, program_.operations[operation]);
  if (!shape) return;
  Heads& it = heads_[operation];
  it.own = groups_of(blocks_of(operation), shape->blocks);
  it.shared = groups_of(it.own, shape->members);
  if (it.shared.count > 1) it.own = scaled(it.shared, shape->members);
  if (segments_[operation].size() != 1) return;  // The lowering refuses any other.
  segments_[operation][0].first = it.own.first * shape->blocks;
  segments_[operation][0].blocks = it.own.count * shape->blocks;
}

void Shares::need(compiler::BufferId buffer, std::size_t first_value, Span blocks) {
  for (std::size_t block = blocks.first; block < blocks.end(); ++block)
    needed_[buffer].at(first_value / kBlock + block) = true;
}

void Shares::need_sources(std::size_t operation) {
  const Operation& reader = program_.operations[operation];
  const compiler::BufferId source = reader.source;
  const Heads heads = heads_[operation];
  const Span all{0, blocks_in(program_.inputs_of(reader))};
  match(
      reader.kind, [&](const compiler::Matmul& /*it*/) { need(source, 0, all); },
      [&](const compiler::Route& /*it*/) { need(source, 0, all); },
      [&](const compiler::Convolution& /*it*/) {
        for (const Segment& own : segments_[operation]) need(source, 0, {own.first, own.blocks});
      },
      [&](const VectorOp& it) {
        const std::size_t group = it.norm ? it.group / kBlock : 1;
        for (const Segment& own : segments_[operation]) {
          const Span blocks{own.first, own.blocks};
          for (std::size_t term = 0; term < it.terms; ++term)
            need(source, it.first + term * it.values, scaled(groups_of(blocks, group), group));
          if (it.second) need(it.second->buffer, it.second->first, blocks);
        }
      },
      [&](const compiler::Attention& it) {
        const compiler::KvCache& cache = program_.kv_caches[it.cache];
        const std::size_t parts = cache.head_size / kBlock;
        need(source, 0, scaled(heads.own, parts));
        for (std::size_t before = 0; it.appends && before < 2; ++before)
          need(source, (it.heads + before * cache.kv_heads) * cache.head_size,
               scaled(heads.shared, parts));
      },
      [&](const compiler::DeltaRule& it) {
        need(source, 0, scaled(heads.shared, it.key_size / kBlock));
        need(source, it.first_key(), scaled(heads.shared, it.key_size / kBlock));
        need(source, it.first_value(), scaled(heads.own, it.value_size / kBlock));
        need(source, it.first_beta(), {0, blocks_in(2 * it.value_heads)});
      });
}

}  // namespace dtrans::backend
