// The steps of the operations that use the array.
#include <algorithm>

#include "base/support/counting.h"
#include "fpga/backend/step_builder.h"

namespace dtrans::backend {
namespace {

using compiler::Epilogue;
using compiler::kResidual;
using compiler::Matmul;
using isa::Instruction;
using numerics::kBlock;

isa::Epilogue epilogue_for(Epilogue epilogue) {
  switch (epilogue) {
    case Epilogue::none:
    case Epilogue::rope: break;
    case Epilogue::gelu: return isa::Epilogue::gelu;
    case Epilogue::erf_gelu: return isa::Epilogue::erf_gelu;
    case Epilogue::swiglu: return isa::Epilogue::swiglu;
    case Epilogue::geglu: return isa::Epilogue::geglu;
    case Epilogue::soft_cap: return isa::Epilogue::soft_cap;
    case Epilogue::add_residual: return isa::Epilogue::add_residual;
  }
  return isa::Epilogue::none;
}

// Inputs that were not sent to the activation buffer are quantised now. That is so for the second
// of two matmuls that read the residual stream, each with its own gain.
std::size_t quantised_inputs(StepBuilder& to, const Matmul& it) {
  if (const auto first = to.inputs_at()) return *first;
  Step step{to.index, copy_of(to.source(), it.inputs / kBlock)};
  if (to.operation().source == kResidual) {
    step.instruction.epilogue = isa::Epilogue::add_residual;
    step.instruction.operand = isa::Operand::zero;
    step.instruction.outputs = to.shares.residual().count;
    to.write_residual(step, to.index);
  } else {
    to.write_buffer(step.instruction, it.inputs / kBlock, to.index);
  }
  to.start_stage(Stage::Kind::together);
  to.add(step);
  return to.inputs_at().value_or(0);
}

// The step addresses the first expert's weights; the core's planner adds the chosen expert's
// offset.
Step experts_step(StepBuilder& to, const Matmul& it, std::size_t source) {
  const std::size_t blocks = it.own_results() / kBlock;
  const Span own = to.shares.blocks_of(to.index);
  Step step{to.index, to.add_stream(own.first, own.count)};
  for (std::size_t expert = 1; expert < it.outputs / it.own_outputs(); ++expert)
    to.add_stream(expert * blocks + own.first, own.count);
  step.instruction.epilogue = epilogue_for(it.epilogue);
  step.instruction.source = source;
  step.instruction.lookup = isa::Lookup::expert;
  to.start_reading(source);
  return step;
}

// Each expert's results have a scale of their own, so its down matrix follows it at once. This
// therefore takes the next operation too.
void add_experts(StepBuilder& to, const Matmul& up, const compiler::Experts& experts) {
  const compiler::Program& program = to.program;
  const auto* const route = std::get_if<compiler::Route>(&program.operations[to.index - 1].kind);
  const Segment hidden = to.segments().front();
  const Matmul* const down =
      hidden.reader == to.index + 1 ? program.operations[to.index + 1].matmul() : nullptr;
  const compiler::Experts downs = down != nullptr ? down->experts.value_or(experts) : experts;
  to.require(route != nullptr && route->chosen == experts.chosen &&
             route->experts == experts.count &&
             program.operations[to.index - 1].result == experts.routes && !experts.is_down &&
             up.epilogue != Epilogue::rope && hidden.sink == isa::Sink::buffer && downs.is_down &&
             downs.routes == experts.routes && downs.chosen == experts.chosen &&
             downs.count == experts.count);

  Step first = experts_step(to, up, quantised_inputs(to, up));
  to.write_buffer(first.instruction, up.own_results() / kBlock, std::nullopt);
  const std::size_t hidden_block = first.instruction.destination;
  if (to.shares.is_gathered(to.index, hidden))
    to.send_round_ring(first, to.shares.blocks_of(to.index), up.own_results() / kBlock);
  to.start_stage(Stage::Kind::each_row);

  ++to.index;
  const auto& matmul = std::get<Matmul>(to.operation().kind);
  to.require(to.segments().size() == 1 && to.segments().front().sink == isa::Sink::scratch &&
             matmul.epilogue == Epilogue::none && !matmul.prologue);
  Step second = experts_step(to, matmul, hidden_block);
  second.instruction.sink = isa::Sink::scratch;
  second.instruction.weighted = true;
  for (std::size_t rank = 0; rank < experts.chosen; ++rank) {
    second.instruction.destination =
        to.dataflow.scratch_of(to.operation().result, rank * matmul.own_results()) +
        to.shares.blocks_of(to.index).first;
    for (Step* const step : {&first, &second}) {
      step->instruction.rank = rank;
      step->first_result = rank * step->instruction.outputs;
      to.add(*step);
    }
  }
}

}  // namespace

void add_steps(StepBuilder& to, const Matmul& it) {
  const compiler::Operation& operation = to.operation();
  const bool is_head = to.program.is_head(operation);
  to.require((operation.source == kResidual ? it.inputs == to.program.width() : !it.prologue) &&
             (it.epilogue == Epilogue::add_residual) == (operation.result == kResidual) &&
             (!is_head || it.epilogue == Epilogue::none || it.epilogue == Epilogue::soft_cap));
  if (it.experts) {
    to.require(to.index > 0);
    add_experts(to, it, *it.experts);
    return;
  }
  const std::size_t source = quantised_inputs(to, it);
  to.start_reading(source);
  to.start_stage(is_head ? Stage::Kind::head : Stage::Kind::together);
  for (const Segment& segment : to.segments()) {
    Instruction instruction = to.add_stream(segment.first, segment.blocks);
    instruction.epilogue = epilogue_for(it.epilogue);
    instruction.source = source;
    if (it.epilogue == Epilogue::rope) to.rotate(instruction, it.rope, segment);
    to.add_results({to.index, instruction}, segment);
  }
}

// One step for as many of a group's query heads as the merge has room for.
void add_steps(StepBuilder& to, const compiler::Attention& it) {
  const compiler::KvCache& cache = to.program.kv_caches[it.cache];
  to.require(to.is_delivered(Use::query) && to.segments().size() == 1 &&
             to.operation().result != kResidual &&
             (!it.appends || (to.is_delivered(Use::key) && to.is_delivered(Use::value))));
  const std::size_t parts = cache.head_size / kBlock;
  const Heads heads = to.shares.heads_of(to.index);
  const std::size_t group = heads.group();
  const std::size_t most =
      std::min(to.hardware.attend_members(), to.hardware.queries / exponent_lines(parts));
  const std::size_t members = std::min(group, most);
  Instruction instruction{.opcode = isa::Opcode::attend,
                          .address = to.cache_line(it.cache),
                          .source = to.inputs_at().value_or(0),
                          .heads = heads.shared.count,
                          .group = group * parts,
                          .window = to.program.slides(cache) ? cache.window : 0};
  to.describe_cache(instruction, it.cache);
  to.start_reading(instruction.source);
  // An `all_gather` retires before the instructions that feed it, and no instruction can start
  // while 32 before it have not retired. The rows that share one must be the same on every card.
  constexpr std::size_t kMostFeeders = 30;
  const std::size_t rows = kMostFeeders / divide_up(it.heads / cache.kv_heads, most);
  to.require(rows > 0 || to.shares.cards() == 1);
  to.start_stage(Stage::Kind::attend).gathered_rows = rows;
  for (std::size_t done = 0; done < group; done += members) {
    instruction.skip = done * parts;
    instruction.members = std::min(members, group - done);
    to.add_results({to.index, instruction}, to.segments().front());
  }
}

}  // namespace dtrans::backend
