// The timing of the core's front end, from the program in memory to bursts of weights.
#include "fpga/timing/core.h"

namespace dtrans::timing {
namespace {

void send(Core& core, const Burst& burst) {
  core.sent.push(burst.sent);
  core.ports.read(burst);
}

}  // namespace

Process instruction_queue(Core& core) {
  Cycle granted = 0;
  for (std::size_t first = 0; first < core.pass.instructions.size(); first += kLineInstructions) {
    const Cycle has_room =
        co_await core.planned.at(first + kLineInstructions, kQueuedInstructions + 1);
    granted = later(granted, has_room) + 2;

    // From here on it holds the fetcher back.
    co_await Turn(granted);
    const std::size_t burst = core.bursts_granted++;
    granted = later(granted, co_await core.ports.joined.at(burst, depths::kBursts) + 1);
    send(core, {granted, 1, core.pass.program_line + first / kLineInstructions, 1, true});
  }
}

Process planner(Core& core) {
  Cycle taken = 0;
  for (std::size_t index = 0; index < core.tasks.size(); ++index) {
    const Task& task = core.tasks[index];
    const isa::Instruction& it = core.instruction_of(task);

    Cycle measured = taken + 1;
    if (index == 0 || core.tasks[index - 1].is_last) {
      // Idle, Decode and Check.
      measured = later(measured, co_await core.ports.instructions.at(task.instruction) +
                                     depths::kFifoCycles) +
                 3;
    }
    if (it.lookup == isa::Lookup::expert) {
      const Cycle is_chosen = co_await core.retired_but(task, it.fetch_ahead) + 1;
      core.signals.raise(Signal::planner_waits, measured - 1, is_chosen);
      measured = later(measured, is_chosen + 1);
    }
    const Cycle pushed =
        later(measured + 1, co_await core.task_ended.at(index, depths::kTasks) + 1);
    core.task_made.push(pushed);
    if (task.lines == 0) {
      core.taken.push(taken = pushed);
      core.planned.push(taken);
      continue;
    }

    const Cycle may_fetch = co_await core.retired_but(task, it.fetch_ahead) + 1;
    const Cycle is_idle = co_await core.split.at(index, 1) + 1;
    core.signals.raise(Signal::planner_waits, pushed + 1, may_fetch);
    if (it.opcode == isa::Opcode::attend)
      core.signals.raise(Signal::awaits_append, later(pushed + 1, is_idle), may_fetch);
    taken = later(pushed + 1, later(may_fetch, is_idle));
    core.taken.push(taken);
    if (task.is_last) core.planned.push(taken);
  }
}

Process fetcher(Core& core) {
  const std::size_t burst_lines = core.hardware.burst_bytes / kLineBytes;
  const std::size_t queue_lines = core.hardware.queue_bytes / kLineBytes;
  std::size_t requested = 0;
  for (std::size_t index = 0; index < core.tasks.size(); ++index) {
    const Task& task = core.tasks[index];
    Cycle now = co_await core.taken.at(index);
    for (std::size_t line = task.line, end = line + task.lines; line < end;) {
      const std::size_t lines = std::min(end - line, burst_lines - (line & (burst_lines - 1)));
      requested += lines;
      const Cycle fits = co_await core.released.at(requested, queue_lines + 1) + 1;
      core.signals.raise(Signal::queue_full, now + 2, fits);
      now = later(now + 2, fits);

      std::size_t burst = 0;
      do {
        burst = core.bursts_granted;
        now = later(now, co_await core.sent.at(burst, 1) + 1);
        now = later(now, co_await core.ports.joined.at(burst, depths::kBursts) + 1);
        co_await Turn(now);
      } while (burst != core.bursts_granted);
      ++core.bursts_granted;
      send(core, {now, task.lanes, line, lines});
      core.note_work(Unit::fetch, task.instruction, now, now);
      line += lines;
    }
    core.split.push(task.lines > 0 ? now : core.split.last());
  }
}

}  // namespace dtrans::timing
