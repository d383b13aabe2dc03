#include "fpga/backend/schedule.h"

#include <algorithm>
#include <utility>

#include "base/numerics/block.h"
#include "base/support/fail.h"
#include "engine/top_logits.h"
#include "fpga/backend/depths.h"
#include "fpga/backend/instruction_list.h"
#include "fpga/backend/kv_layout.h"

namespace dtrans::backend {
namespace {

using engine::Row;
using isa::Instruction;
using numerics::kBlock;

static_assert(engine::kMostTopLogits <= depths::kBestRuns);

// Rows of the tile that lie together.
struct Rows {
  std::size_t first;
  std::size_t count;

  [[nodiscard]] std::size_t end() const { return first + count; }
};

// How many matmuls a step's loads and its `vector` may move up past. Loads hold the array up, and
// a matmul cannot retire before a `vector` that is ahead of it, so each is put where it hides best.
// The numbers were the fastest of several hundred in the timing model, for Qwen3.5-0.8B on u55c.
struct Reach {
  std::size_t loads;
  std::size_t vector;
};
constexpr Reach kUsualReach{3, 1};
constexpr auto kTapReaches = std::to_array<Reach>({{2, 1}, {2, 1}, {2, 2}, {4, 3}});  // By lag.

class Scheduler {
 public:
  Scheduler(const Target& target, std::span<const Row> rows, bool traced)
      : target_(target),
        program_(target.program),
        map_(target.map),
        rows_(rows),
        traced_(traced),
        list_(uses(Mechanism::overlap)) {}

  Schedule run() && {
    split();
    for (const Rows half : halves_) load_rows(half);
    for (const Stage& stage : map_.lowered.stages) add(stage);
    if (list_.size() > kLongestProgram) {
      fail(ErrorKind::limit, "a pass needs {} instructions, but the core takes {}", list_.size(),
           kLongestProgram);
    }
    Schedule schedule;
    list_.finish(schedule.instructions, schedule.operations);
    for (std::size_t next = 0; traced_ && next < map_.traces.size(); ++next)
      schedule.traces.push_back({next - 1, map_.traces[next]});
    return schedule;
  }

 private:
  [[nodiscard]] bool uses(Mechanism mechanism) const {
    return !target_.without.contains(mechanism);
  }

  // Each half reads the weights for itself, so halves pay only where memory has time to spare.
  void split() {
    const std::size_t token_rows = target_.hardware.token_rows;
    if (!uses(Mechanism::alternating) || rows_.size() < 4 * token_rows) {
      halves_.push_back({0, rows_.size()});
      return;
    }
    const std::size_t middle = divide_up(rows_.size(), token_rows) * (token_rows / 2);
    halves_.push_back({0, middle});
    halves_.push_back({middle, rows_.size() - middle});
  }

  [[nodiscard]] Rows wanted_of(Rows rows) const {
    if (traced_) return rows;
    while (rows.count > 0 && !rows_[rows.end() - 1].wants_logits()) --rows.count;
    for (; rows.count > 0 && !rows_[rows.first].wants_logits(); --rows.count) ++rows.first;
    return rows;
  }

  // How many rows from `first` on are consecutive positions in one block of one sequence.
  [[nodiscard]] std::size_t run_from(std::size_t first, std::size_t most) const {
    std::size_t length = 1;
    while (length < most && continues(rows_[first + length - 1], rows_[first + length])) ++length;
    return length;
  }

  void push(Instruction instruction, std::size_t operation, Rows rows) {
    instruction.first_row = rows.first;
    instruction.rows = rows.count;
    // The delta rule's writes pass those of earlier instructions.
    if (instruction.opcode == isa::Opcode::delta_rule) {
      list_.push_last(instruction, operation);
      return;
    }
    // A norm right behind the convolution that gathers it would wait for the whole pipeline.
    const bool stays = traced_ || instruction.sink == isa::Sink::state ||
                       (instruction.sink == isa::Sink::delta && instruction.norm);
    const std::size_t reach = loads_lines(instruction) ? reach_.loads : reach_.vector;
    list_.push(instruction, operation, stays ? 0 : reach);
  }

  static Instruction into_memory(Instruction it, const Area& area, std::size_t row) {
    it.sink = isa::Sink::memory;
    it.target = area.at(row);
    it.row_stride = area.lines;
    it.destination = 0;
    it.gathers = false;
    if (it.combine == isa::Combine::gain) it.combine = isa::Combine::none;
    return it;
  }

  void push_trace(const Instruction& instruction, std::size_t operation, std::size_t block,
                  Rows rows) {
    const TracePlace& place = map_.traces[operation + 1];
    Instruction copy = into_memory(instruction, place, rows.first);
    copy.first_row = rows.first;
    copy.rows = rows.count;
    copy.target += block;
    copy.lane = place.lane;
    list_.push_last(copy, operation);
  }

  // The gains' memory is used as a ring, so a load seldom waits for the vector that is running.
  // A step's gains stay for the other half of the rows, unless the ring has come round by then.
  std::size_t load_gains(const Step& step) {
    const Gains& first = step.gain.blocks > 0 ? step.gain : step.next_gain;
    const std::size_t blocks = step.gain.blocks + step.next_gain.blocks;
    const auto held = std::ranges::find(held_gains_, first.address, &HeldGains::address);
    if (held != held_gains_.end()) return held->first;

    if (next_gain_ + blocks > depths::Pipeline(target_.hardware).gain_blocks) next_gain_ = 0;
    const std::size_t place = next_gain_;
    std::erase_if(held_gains_, [&](const HeldGains& it) {
      return it.first < place + blocks && place < it.first + it.blocks;
    });
    held_gains_.push_back({first.address, place, blocks});
    for (const Gains& it : {step.gain, step.next_gain}) {
      if (it.blocks == 0) continue;
      push({.opcode = isa::Opcode::load,
            .sink = isa::Sink::gains,
            .address = it.address,
            .bytes = it.lines * kLineBytes,
            .outputs = it.blocks,
            .destination = next_gain_,
            .lookup = isa::Lookup::lines},
           step.operation, {0, 1});
      next_gain_ += it.blocks;
    }
    return place;
  }

  void add(const Step& step, Instruction instruction, Rows rows) {
    using enum Step::When;
    if (step.when == wanted) rows = wanted_of(rows);
    if (rows.count == 0 || step.when == (rows_.size() == 1 ? several_rows : one_row) ||
        (step.when == traced && !traced_))
      return;
    if (step.gain.blocks + step.next_gain.blocks > 0) {
      const std::size_t place = load_gains(step);
      if (step.gain.blocks > 0) instruction.gain = place;
      if (step.next_gain.blocks > 0) instruction.second = place + step.gain.blocks;
    }
    if (step.all_gather && instruction.opcode != isa::Opcode::attend)
      push(*step.all_gather, step.operation, rows);
    if (!step.has_share()) return;
    if (instruction.sink == isa::Sink::memory) {
      instruction = into_memory(instruction, map_.outputs, rows.first);
      instruction.destination = step.instruction.destination;
    }
    if (traced_ && step.first_result)
      push_trace(instruction, step.operation, *step.first_result, rows);
    if (step.when != traced) push(instruction, step.operation, rows);
  }

  void add(const Stage& stage) {
    if (stage.drops_rows) {
      for (Rows& half : halves_) half = wanted_of(half);
      std::erase_if(halves_, [](const Rows& half) { return half.count == 0; });
    }
    if (stage.kind == Stage::Kind::head) add_head(stage.steps.front());
    for (const Rows half : halves_) {
      switch (stage.kind) {
        case Stage::Kind::together: add_all(stage, half); break;
        case Stage::Kind::each_row:
          for (std::size_t row = half.first; row < half.end(); ++row) add_all(stage, {row, 1});
          break;
        case Stage::Kind::attend: attend(stage, half); break;
        case Stage::Kind::convolution: convolve(stage, half); break;
        case Stage::Kind::head: break;
      }
    }
  }

  void add_all(const Stage& stage, Rows rows) {
    for (const Step& step : stage.steps) add(step, step.instruction, rows);
  }

  void attend(const Stage& stage, Rows half) {
    const Step& first = stage.steps.front();
    const std::size_t length =
        first.all_gather ? equal_share(half.count, stage.gathered_rows) : half.count;
    for (Rows rows{half.first, 0}; rows.end() < half.end();) {
      rows = {rows.end(), std::min(length, half.end() - rows.end())};
      if (first.all_gather) push(*first.all_gather, first.operation, rows);
      attend_in_runs(stage, rows);
    }
  }

  void attend_in_runs(const Stage& stage, Rows half) {
    const Instruction& first = stage.steps.front().instruction;
    const std::size_t most =
        target_.hardware.queries / (first.members * exponent_lines(first.last_part + 1));
    for (Rows run{half.first, 0}; run.end() < half.end();) {
      run = {run.end(), run_from(run.end(), std::min(half.end() - run.end(), most))};
      for (const Step& step : stage.steps) {
        Instruction instruction = step.instruction;
        instruction.serial = !uses(Mechanism::overlap);
        add(step, instruction, run);
      }
    }
  }

  // Runs of different sequences go together. A sequence's second run needs what its first saves.
  void convolve(const Stage& stage, Rows half) {
    std::vector<Rows> runs;
    for (Rows run{half.first, 0}; run.end() < half.end();) {
      run = {run.end(), run_from(run.end(), half.end() - run.end())};
      const auto slot_of = [&](Rows it) { return rows_[it.first].slot; };
      if (std::ranges::count(runs, slot_of(run), slot_of) > 0)
        convolve_runs(stage, std::exchange(runs, {}));
      runs.push_back(run);
    }
    convolve_runs(stage, runs);
  }

  void convolve_runs(const Stage& stage, const std::vector<Rows>& runs) {
    for (const Step& step : stage.steps) {
      reach_ = kTapReaches.at(std::min<std::size_t>(step.instruction.lag, kTapReaches.size() - 1));
      if (step.history) {
        add_tap(step, *step.history, runs);
      } else if (step.instruction.sink == isa::Sink::state) {
        for (const Rows run : runs) {
          const std::size_t undone = std::clamp(wanted_of(run).count, {1}, kMaxRollback + 1) - 1;
          for (std::size_t left = std::min(run.count, step.saved_rows + undone); left > 0; --left)
            add(step, step.instruction, {run.end() - left, 1});
        }
      } else {
        add(step, step.instruction, {runs.front().first, runs.back().end() - runs.front().first});
      }
    }
    reach_ = kUsualReach;
  }

  // A run's first rows find the tap's inputs in memory, and the rest in earlier rows.
  void add_tap(const Step& step, const Instruction& history, const std::vector<Rows>& runs) {
    Instruction from_memory = step.instruction;
    from_memory.source = history.destination;
    from_memory.lag = 0;
    Rows loaded{runs.front().first, 0};
    for (const Rows run : runs) {
      const std::size_t early = std::min(run.count, history.lag);
      for (std::size_t row = 0; row < early; ++row)
        push(history, step.operation, {run.first + row, 1});
      loaded.count += early;
      if (early == run.count) continue;
      add(step, from_memory, std::exchange(loaded, {run.end(), 0}));
      add(step, step.instruction, {run.first + early, run.count - early});
    }
    add(step, from_memory, loaded);
  }

  void add_head(const Step& step) {
    Instruction instruction = step.instruction;
    instruction.sink = target_.output_sink(rows_);
    instruction.spread = instruction.sink == isa::Sink::memory;
    if (instruction.spread) instruction.row_stride = map_.outputs.lines;
    for (auto next = rows_.begin();;) {
      const auto first = std::ranges::find(next, rows_.end(), true, &Row::wants_logits);
      if (first == rows_.end()) return;
      // The `top` sink takes the pipeline over once its outputs have passed.
      const bool waits = next == rows_.begin() || instruction.sink == isa::Sink::top;
      next = std::ranges::find(first, rows_.end(), false, &Row::wants_logits);
      instruction.first_row = first - rows_.begin();
      instruction.rows = next - first;
      if (instruction.spread)
        instruction.target = map_.outputs.at(instruction.first_row / target_.hardware.lanes);
      if (instruction.sink == isa::Sink::top)
        instruction.target = map_.candidates.at(instruction.first_row);
      waits ? list_.push_last(instruction, step.operation)
            : list_.push(instruction, step.operation, 0);
    }
  }

  static Instruction load(isa::Lookup lookup, const Area& area, std::size_t values) {
    return {.opcode = isa::Opcode::load,
            .address = area.address,
            .bytes = area.lines * kLineBytes,
            .outputs = values / kBlock,
            .lookup = lookup};
  }

  // Loads a row from the card's tables, or else from what the host sent.
  void load_inputs(std::size_t row) {
    Area sent{map_.input_of(row), 0};
    const auto next = [&](isa::Lookup lookup, const Area& tables, std::size_t values) {
      sent = {sent.at(1), dense_lines(values)};
      return map_.takes_token_ids ? load(lookup, tables, values)
                                  : load(isa::Lookup::dense, sent, values);
    };
    Instruction embedding = next(isa::Lookup::token, map_.tokens, program_.width());
    embedding.epilogue = isa::Epilogue::set_residual;
    push(embedding, compiler::kEmbedding, {row, 1});

    for (std::size_t table = 0; table < program_.rope_tables.size(); ++table) {
      Instruction angles =
          next(isa::Lookup::position, map_.takes_token_ids ? map_.rope_angles[table] : Tables(),
               program_.rope_tables[table].head_size);
      angles.sink = isa::Sink::rope_table;
      angles.last_part = angles.outputs - 1;
      angles.angles = angles_of(target_.hardware, table);
      push(angles, compiler::kEmbedding, {row, 1});
    }
    if (const auto& it = program_.layer_embedding) {
      Instruction inputs =
          next(isa::Lookup::token, map_.layer_inputs, program_.buffers[it->buffer].width);
      inputs.sink = isa::Sink::scratch;
      inputs.destination = map_.lowered.layer_inputs;
      push(inputs, compiler::kEmbedding, {row, 1});
    }
  }

  // One `load` sets the residual stream to the token's embedding. Another adds the position's, and
  // brings the first norm's gain.
  void load_rows(Rows half) {
    for (std::size_t row = half.first; row < half.end(); ++row) load_inputs(row);
    Instruction position =
        load(map_.positions.count > 1 ? isa::Lookup::position : isa::Lookup::none, map_.positions,
             program_.width());
    position.epilogue = isa::Epilogue::add_residual;
    for (std::size_t row = half.first; row < half.end(); ++row) {
      if (traced_) push_trace(position, compiler::kEmbedding, 0, {row, 1});
      push(position, compiler::kEmbedding, {row, 1});
    }
  }

  struct HeldGains {
    std::size_t address;  // In memory.
    std::size_t first;
    std::size_t blocks;
  };

  const Target& target_;
  const compiler::Program& program_;
  const MemoryMap& map_;
  std::span<const Row> rows_;
  bool traced_;

  InstructionList list_;
  std::vector<Rows> halves_;  // The two halves of a tile, or one if it is short.
  std::vector<HeldGains> held_gains_;
  std::size_t next_gain_ = 0;
  Reach reach_ = kUsualReach;
};

}  // namespace

std::size_t Target::pass_rows() const {
  return without.contains(Mechanism::transform) ? hardware.token_rows : hardware.tile_tokens;
}

std::size_t Target::free_rows() const {
  const bool is_narrow = program.dtype == DType::int4;
  return hardware.token_rows / (is_narrow ? 2 : 1);
}

Span Target::outputs() const {
  const Span blocks = map.lowered.outputs;
  return {blocks.first * kBlock,
          std::min(blocks.end() * kBlock, program.outputs()) - blocks.first * kBlock};
}

isa::Sink Target::output_sink(std::span<const Row> rows) const {
  std::size_t most = 0;
  for (const Row& row : rows) {
    if (row.wants == engine::Wants::all) return isa::Sink::memory;
    if (row.wants_logits()) most = std::max<std::size_t>(most, row.top_k);
  }
  if (!program.has_head) return isa::Sink::memory;
  if (most <= 1) return isa::Sink::best;
  return map.candidates.lines > 0 ? isa::Sink::top : isa::Sink::memory;
}

std::map<std::size_t, std::vector<Instruction>> kept_programs(const Target& target) {
  using engine::Wants;
  const std::array<Row, kKeptPrograms> rows = {{{.wants = Wants::all},
                                                {.wants = Wants::top_k, .top_k = 1},
                                                {.wants = Wants::top_k, .top_k = 2}}};
  std::map<std::size_t, std::vector<Instruction>> programs;
  for (const Row& row : rows)
    programs[target.kept_line(target.output_sink({&row, 1}))] =
        schedule(target, {&row, 1}).instructions;
  return programs;
}

bool continues(const Row& row, const Row& next) {
  return next.slot == row.slot && next.position == row.position + 1 && next.position % kBlock != 0;
}

Schedule schedule(const Target& target, std::span<const Row> rows, bool traced) {
  return Scheduler(target, rows, traced).run();
}

void require_fusion(const AcceleratorOptions& options) {
  if (!options.without.contains(Mechanism::fusion)) return;
  fail(ErrorKind::invalid_argument,
       "fusion is built into the core, so without it there are only totals, from `estimate`");
}

}  // namespace dtrans::backend
