// The dispatcher, with its sequencers and the loader of queries.
#include "fpga/backend/memory_map.h"
#include "fpga/timing/core.h"

namespace dtrans::timing {
namespace {

// The kinds of result. The array drains one kind before it starts another.
enum class Kind { sums, tiles, lines, deltas };

Kind kind_of(const isa::Instruction& it) {
  if (it.opcode == isa::Opcode::attend) return Kind::tiles;
  if (it.opcode == isa::Opcode::delta_rule) return Kind::deltas;
  return backend::loads_lines(it) ? Kind::lines : Kind::sums;
}

class Dispatcher {
 public:
  explicit Dispatcher(Core& core) : core_(core), pipeline_(core.pipeline) {}

  Process run() {
    Kind last_kind = Kind::sums;
    for (std::size_t index = 0; index < core_.tasks.size(); ++index) {
      const Task& task = core_.tasks[index];
      const isa::Instruction& it = core_.instruction_of(task);
      const Kind kind = kind_of(it);

      const Cycle has_task = later(now_, co_await core_.task_made.at(index) + depths::kFifoCycles);
      if (backend::is_for_vector_unit(it)) {
        co_await hand_over(task, has_task, core_.vectors, depths::kVectorTasks);
        continue;
      }
      if (it.opcode == isa::Opcode::all_gather) {
        co_await hand_over(task, has_task, core_.ring, depths::kRingTasks);
        continue;
      }
      const Cycle is_due = later(has_task, co_await core_.retired_but(task, it.ahead));
      Cycle may_start = kLongAgo;
      if (kind != std::exchange(last_kind, kind))
        may_start = co_await core_.landed.at(pages_, 1) + 1;
      core_.signals.raise(it.norm ? Signal::needs_norm : Signal::needs_input, has_task, is_due);
      core_.signals.raise(Signal::blocked, is_due, may_start);

      now_ = later(is_due + 1, may_start) + 1;
      switch (kind) {
        case Kind::sums: co_await multiply(task); break;
        case Kind::tiles: co_await load_queries(task); break;
        case Kind::lines: co_await load_lines(task); break;
        case Kind::deltas: co_await step_delta_rule(task); break;
      }
      line_ += task.lines;
      core_.task_ended.push(now_ - 1);
    }
    core_.signals.raise(Signal::blocked, now_, kNever);
  }

 private:
  void wait_until(Cycle cycle, Signal why) {
    core_.signals.raise(why, now_, cycle);
    now_ = later(now_, cycle);
  }

  // A `released_o` is two registers after the step that ends a line, which was the cycle before.
  void release_until(std::size_t line) {
    while (core_.released.size() < line) core_.released.push(now_ + 1);
  }

  // A position in the stream of weights, counted in steps: a table's line takes as many as a line
  // of weights.
  struct Walk {
    std::size_t line_steps;
    std::size_t line;
    std::size_t step = 0;
  };

  // Goes through `steps` of a sum, or to the end of the line if that comes first.
  std::size_t walk_on(Walk& walk, std::size_t steps, bool releases) {
    const std::size_t taken = std::min(steps, walk.line_steps - walk.step);
    run_array(cycles(taken), taken == steps);
    walk.step += taken;
    if (walk.step == walk.line_steps) {
      walk = {walk.line_steps, walk.line + 1};
      if (releases) release_until(walk.line);
    }
    return taken;
  }

  // The lanes send a sum's results one a cycle, so the next must not end sooner.
  void run_array(Cycle steps, bool ends_sum, Signal shown = Signal::multiplying) {
    if (ends_sum && now_ + steps < cooled_) {
      run_array(steps - 1, false, shown);
      wait_until(cooled_ - 1, Signal::blocked);
      steps = 1;
    }
    if (shown == Signal::multiplying) core_.signals.raise(shown, now_, now_ + steps);
    first_step_ = steps > 0 ? std::min(first_step_, now_) : first_step_;
    now_ += steps;
    if (ends_sum) cooled_ = now_ + cycles(core_.hardware.token_rows);
  }

  // A sum's last step may wait for the epilogue too, which then takes the blame.
  void wait_for_weights(Cycle arrived, std::size_t steps_left) {
    if (steps_left == 1) wait_until(cooled_ - 1, Signal::blocked);
    wait_until(arrived, Signal::starved);
  }

  void read_table(Walk& walk, Cycle arrived, std::size_t pairs_left) {
    wait_until(arrived, Signal::starved);
    now_ = later(now_, entries_sent_) + cycles(pipeline_.line_words);
    entries_sent_ = now_ + cycles(std::min(backend::kTableEntries, 2 * pairs_left));
    release_until(++walk.line);
  }

  // All the groups of rows but the first, which has found the pair's weights to be there.
  void pass_other_groups(Walk& walk, Walk start, std::size_t groups, std::size_t steps) {
    if (groups == 1) return;
    for (std::size_t group = 2; group < groups; ++group) run_array(cycles(steps), true);
    for (walk = start; steps > 0;) steps -= walk_on(walk, steps, true);
  }

  Process multiply(const Task& task) {
    const isa::Instruction& it = core_.instruction_of(task);
    const bool doubles = is_doubled(core_.hardware, it);
    const std::size_t groups = groups_of(core_.hardware, it);
    const std::size_t steps = it.inputs * pipeline_.slices / (doubles ? 2 : 1);
    // The outputs of a page, and of a pair in every lane. A dense entry holds two.
    const std::size_t page = kBlock * gates_of(it);
    const std::size_t stride = it.lookup == isa::Lookup::dense ? 4 : 2 * core_.hardware.lanes;
    const std::size_t pairs = divide_up(pages_of(it) * page, stride);
    Walk walk{pipeline_.line_words * (it.format == isa::Format::int4 && !doubles ? 2 : 1), line_};
    first_step_ = kNever;

    for (std::size_t pair = 0; pair < pairs; ++pair) {
      if (pair % (backend::kTableEntries / 2) == 0)
        read_table(walk, co_await core_.ports.arrived.at(walk.line), pairs - pair);
      if (pair * stride % page < stride)
        wait_until(co_await core_.drained.at(pages_++, pipeline_.open_pages) + 1, Signal::blocked);

      const Walk start = walk;
      if (it.opcode == isa::Opcode::load) run_array(1, true, Signal::count);
      for (std::size_t left = steps; left > 0; left -= walk_on(walk, left, groups == 1))
        wait_for_weights(co_await core_.ports.arrived.at(walk.line), left);
      pass_other_groups(walk, start, groups, steps);

      if ((pair + 1) * stride % page >= stride) continue;
      core_.pages.push_back({&task, pair * stride / page, pair + 1 == pairs});
      core_.landed.push(now_ - 1 + pipeline_.sum_landed);
    }
    release_until(line_ + task.lines);
    core_.note_work(Unit::array, task.instruction, first_step_, now_ - 1);
  }

  Process load_queries(const Task& tile) {
    const isa::Instruction& it = core_.instruction_of(tile);
    const std::size_t count = divide_up(it.rows, pipeline_.attend_rows) * it.members * pairs_of(it);
    const Cycle started = now_;
    for (std::size_t index = 0; index < count; ++index) {
      now_ = later(now_, co_await core_.scored.at(core_.queries.size(), depths::kHeldQueries) + 1);
      now_ += cycles(tile.heads * parts_of(it) * pipeline_.slices);
      const std::size_t pages = std::min<std::size_t>(parts_of(it) - index % pairs_of(it) * 2, 2);
      const std::size_t first_row = index / pairs_of(it) / it.members * pipeline_.attend_rows;
      const std::size_t rows = std::min(pipeline_.attend_rows, it.rows - first_row);
      core_.queries.push_back({&tile, line_ + tile.lines, first_row + rows - 1, rows, pages_, pages,
                               started, index == 0, index + 1 == count});
      core_.loaded.push(now_ - 1);
      pages_ += pages;
    }
  }

  Process hand_over(const Task& task, Cycle has_task, SideUnit& unit, std::size_t depth) {
    now_ = has_task;
    wait_until(co_await unit.retired.at(unit.tasks.size(), depth), Signal::needs_input);
    unit.tasks.push_back(&task);
    unit.handed_over.push(now_);
    core_.task_ended.push(now_++);
  }

  // The lanes copy it from their queues into their tables, perhaps beside the last steps of the
  // line before.
  Process read_floats(std::size_t line, bool follows = false) {
    const Cycle words = cycles(pipeline_.line_words);
    const Cycle early = follows ? words : 0;
    wait_until(co_await core_.ports.arrived.at(line) + early, Signal::starved);
    now_ += words - early;
    release_until(line + 1);
  }

  Process load_lines(const Task& task) {
    for (std::size_t line = 0; line < task.lines; ++line) {
      co_await read_floats(line_ + line);
      wait_until(co_await core_.drained.at(pages_++, pipeline_.open_pages) + 1, Signal::blocked);
      core_.note_work(Unit::array, task.instruction, now_, now_ + cycles(kBlock) - 1);
      now_ += cycles(kBlock);
      core_.pages.push_back({&task, line * core_.hardware.lanes, line + 1 == task.lines});
      core_.landed.push(now_ - 1 + pipeline_.line_landed);
    }
  }

  // A beat is written once every lane has room for another write.
  Process update_line(std::size_t line) {
    const std::size_t beat_bytes = core_.hardware.beat_bytes;
    for (std::size_t at = 0; at < kLineBytes; at += beat_bytes) {
      now_ += cycles(beat_bytes / sizeof(float)) - 1;
      for (std::size_t lane = 0; lane < core_.hardware.lanes; ++lane) {
        now_ = later(
            now_,
            co_await core_.ports.answered[lane].at(core_.ports.writes(lane), depths::kWrites) + 2);
      }
      for (std::size_t lane = 0; lane < core_.hardware.lanes; ++lane)
        core_.ports.write(lane, {now_ + depths::kStateStored, line * kLineBytes + at});
      ++now_;
    }
  }

  Process send_outputs(const Task& task, std::size_t first) {
    const std::size_t lane_outputs = kBlock / pipeline_.largest_team;
    const std::size_t outputs = core_.instruction_of(task).outputs * lane_outputs;
    for (std::size_t output = first; output < first + depths::kChains; ++output, ++now_) {
      if (output >= outputs) continue;
      if (output % lane_outputs == 0)
        wait_until(co_await core_.drained.at(pages_++, pipeline_.open_pages) + 1, Signal::blocked);
      if ((output + 1) % lane_outputs > 0) continue;
      core_.pages.push_back({&task, output / lane_outputs, output + 1 == outputs});
      core_.landed.push(now_ + pipeline_.delta_landed);
    }
  }

  Process step_delta_rule(const Task& task) {
    const std::size_t group_lines = depths::kChains * core_.instruction_of(task).inputs;
    const std::size_t groups = task.lines / group_lines;
    const isa::Instruction& it = core_.instruction_of(task);
    const auto [position, cache_lines] = core_.pass.rows[it.first_row];
    const std::size_t written = it.address + cache_lines + in_ring(it, position) * it.stride;
    const Cycle start = now_;
    for (std::size_t phase = 0; phase <= groups; ++phase) {
      for (std::size_t line = phase * group_lines; line < (phase + 1) * group_lines; ++line) {
        if (phase < groups) co_await read_floats(line_ + line, line % group_lines > 0);
        if (phase > 0) co_await update_line(written + line - group_lines);
        if (phase == 0) now_ += cycles(kBlock);
      }
      if (phase > 0) co_await send_outputs(task, (phase - 1) * depths::kChains);
      if (phase == 0) now_ += cycles(depths::kChains);
      if (phase < groups) now_ += cycles(depths::kChains) + depths::kRestCycles;
    }
    core_.signals.raise(Signal::stepping, start, now_);
    core_.note_work(Unit::array, task.instruction, start, now_ - 1);
  }

  Core& core_;
  const Pipeline& pipeline_;
  Cycle now_ = 0;  // The first cycle that is free.
  Cycle cooled_ = 0;
  Cycle entries_sent_ = 0;
  Cycle first_step_ = kNever;
  std::size_t line_ = 0;  // The line of the weight queues at which the task starts.
  std::size_t pages_ = 0;
};

}  // namespace

Process dispatcher(Core& core) {
  Dispatcher state(core);
  co_await state.run();
}

}  // namespace dtrans::timing
