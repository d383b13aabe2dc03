#include "fpga/timing/pass.h"

#include <algorithm>

#include "base/support/fail.h"
#include "fpga/backend/encoding.h"

namespace dtrans::timing {
namespace {

// The first and the last have other neighbours than the rest, and are not measured.
constexpr std::size_t kFewestRepeats = 4;

struct Repeat {
  std::size_t first = 0;
  std::size_t length = 1;
  std::size_t count = 0;
};

// The run round the middle of a program that has the most instructions to spare.
Repeat find_repeat(std::vector<isa::Instruction> program) {
  for (isa::Instruction& it : program)
    it.address = it.target = it.source = it.destination = it.gain = it.second = 0;
  const std::vector<std::uint8_t> bytes = backend::encode(program);
  const auto is_same = [&](std::size_t one, std::size_t other) {
    const auto at = [&](std::size_t index) { return &bytes[index * isa::kInstructionBytes]; };
    return std::equal(at(one), at(one) + isa::kInstructionBytes, at(other));
  };
  const auto spare = [](const Repeat& it) {
    return (std::max(it.count, kFewestRepeats) - kFewestRepeats) * it.length;
  };

  Repeat best;
  const std::size_t middle = program.size() / 2;
  for (std::size_t length = 1; spare(best) + length * kFewestRepeats < program.size(); ++length) {
    std::size_t first = middle;
    std::size_t end = middle + length;
    while (first > 0 && is_same(first - 1, first - 1 + length)) --first;
    while (end < program.size() && is_same(end, end - length)) ++end;
    const Repeat found{first, length, (end - first) / length};
    if (spare(found) > spare(best)) best = found;
  }
  return best;
}

// Returns the cycle after `running_o` falls.
Cycle run_to_end(Core& core) {
  std::vector<Process> units;
  for (const auto unit : {instruction_queue, planner, fetcher, dispatcher, attend_qk, attend_pv,
                          drain, vector_unit, float_sink, append_sink, store_unit})
    units.push_back(unit(core));
  run(std::move(units), core.ports);
  if (core.retired.size() < core.pass.instructions.size()) {
    fail(ErrorKind::device, "the modelled core hung, with {} of {} instructions done",
         core.retired.size(), core.pass.instructions.size());
  }
  return core.retired.last() + depths::kEndCycles;
}

}  // namespace

double work_of(const backend::Hardware& hardware, const Pass& pass) {
  std::size_t work = 0;
  for (const Task& task : tasks_of(hardware, pass)) {
    const isa::Instruction& it = pass.instructions[task.instruction];
    work += task.lines + task.lines * kLineBytes / hardware.burst_bytes * hardware.lanes;
    work += it.rows * (it.outputs * (1 + kBlock / hardware.lanes / hardware.token_rows) +
                       it.members * pairs_of(it) * (task.heads * task.members + 16));
    if (it.opcode == isa::Opcode::delta_rule)
      work += it.bytes / hardware.beat_bytes * hardware.lanes;
  }
  return static_cast<double>(work);
}

PassTiming time_pass(const backend::Hardware& hardware, const Pass& pass, double most_work) {
  const double share = most_work / work_of(hardware, pass);
  const Repeat repeat = share < 1 ? find_repeat(pass.instructions) : Repeat();
  if (repeat.count <= kFewestRepeats) {
    Core core(hardware, pass);
    return {core.signals.between(1, run_to_end(core)), std::move(core.unit_spans)};
  }

  const std::size_t kept =
      std::max(kFewestRepeats, static_cast<std::size_t>(share * static_cast<double>(repeat.count)));
  const auto end_of = [&](std::size_t repeats) { return repeat.first + repeats * repeat.length; };
  Pass shorter = pass;
  const auto start = shorter.instructions.begin();
  shorter.instructions.erase(start + cycles(end_of(kept)), start + cycles(end_of(repeat.count)));

  Core core(hardware, shorter);
  Tally tally = core.signals.between(1, run_to_end(core));
  tally.add(core.signals.between(core.retired.known(end_of(1), 1),
                                 core.retired.known(end_of(kept - 1), 1)),
            static_cast<double>(repeat.count - kept) / static_cast<double>(kept - 2));
  return {tally, {}};
}

}  // namespace dtrans::timing
