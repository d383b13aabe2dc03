#include "fpga/timing/counting.h"

#include <algorithm>

#include "base/numerics/attend.h"
#include "base/support/counting.h"
#include "fpga/timing/pipeline.h"

namespace dtrans::timing {
namespace {

using isa::Cause;
using isa::Instruction;

constexpr std::size_t kSumBytes = 4;

// The energy of a float multiply-add, in int8 ones: 4.6 pJ beside 0.23 at 45 nm (Horowitz, ISSCC
// 2014).
constexpr double kFloatMultiplyCost = 20;

double real(std::size_t count) { return static_cast<double>(count); }

// Pairs of a query and a position that it sees.
std::size_t scores_of(const Pass& pass, const Instruction& it) {
  std::size_t positions = 0;
  for (const RowPlace& row : std::span(pass.rows).subspan(it.first_row, it.rows))
    positions += row.position + 1 - numerics::window_start(row.position, it.window);
  return it.heads * it.members * positions;
}

std::size_t outputs_of(const Instruction& it) { return it.outputs * kBlock * gates_of(it); }

// A `load` or a `vector` counts as a matmul of no inputs.
void count_matmul(const backend::Hardware& hardware, const Instruction& it, Events& events) {
  const std::size_t weights = it.inputs * kBlock * outputs_of(it);
  const std::size_t groups = groups_of(hardware, it);
  const std::size_t rows = groups * hardware.token_rows / 2 / (is_doubled(hardware, it) ? 2 : 1);
  events.multiply_adds += real(weights * it.rows);
  events.idle_multiply_adds += real(weights * (rows - it.rows));

  // Each group reads the queues, and the activations once for all lanes. A sum is written to a
  // page and read from it, and leaves as a byte.
  events.buffer_bytes += real(weights * groups + weights * rows / (2 * hardware.lanes) +
                              outputs_of(it) * it.rows * (2 * kSumBytes + 1));
  events.epilogue_cycles +=
      real(it.rows * pages_of(it) * gates_of(it) * kBlock / hardware.epilogue_width);
  if (it.sink == isa::Sink::top) {
    events.written_bytes += real(it.rows * (Pipeline(hardware).run_blocks + 1) * kLineBytes);
  }
  if (it.sink == isa::Sink::memory || it.sink == isa::Sink::state)
    events.written_bytes += real(it.rows * it.outputs * kLineBytes);
  if (it.sink == isa::Sink::keys || it.sink == isa::Sink::values)
    events.written_bytes += real(it.rows * it.outputs * (kBlock + hardware.beat_bytes));
}

// Each element of the state takes four float multiplications, which the array has no part in.
void count_delta_rule(const backend::Hardware& hardware, const Instruction& it, Events& events) {
  const double bytes = real(it.bytes * hardware.lanes);
  events.written_bytes += bytes;
  events.buffer_bytes += 3 * bytes;
  events.idle_multiply_adds += bytes / sizeof(float) * 4 * kFloatMultiplyCost;
  events.epilogue_cycles += real(it.outputs * kBlock / hardware.epilogue_width);
}

void count_tile(const backend::Hardware& hardware, const Pass& pass, const Task& tile,
                Events& events) {
  const Instruction& it = pass.instructions[tile.instruction];
  const std::size_t values = it.members * tile.heads * tile.members * parts_of(it) * kBlock;
  const Pipeline pipeline(hardware);
  // Rows that go together share one read of the queues. One that goes alone leaves a token idle.
  for (std::size_t row = 0; row < it.rows; row += pipeline.attend_rows) {
    const std::size_t last = std::min<std::size_t>(row + pipeline.attend_rows, it.rows) - 1;
    const std::size_t bytes = (1 + pairs_of(it)) * values * positions_of(pass, tile, last);
    events.idle_multiply_adds += real(bytes * pipeline.attend_rows);
    events.buffer_bytes += real(bytes + pipeline.attend_rows * values * 2 * kSumBytes);
  }
  // A merge that makes no output yet takes a word of all the banks in each cycle.
  const std::size_t blocks = it.rows * it.members * tile.heads * parts_of(it);
  const std::size_t outputs = tile.is_last_round ? 1 : 0;
  events.epilogue_cycles += real(blocks * (outputs * kBlock / hardware.epilogue_width +
                                           (tile.members - outputs) * kBlock / pipeline.banks));
  if (!tile.is_last) return;
  const double needed = real(2 * scores_of(pass, it) * parts_of(it) * kBlock);
  events.multiply_adds += needed;
  events.idle_multiply_adds -= needed;
}

}  // namespace

double bytes_per_cycle(const backend::Hardware& hardware) {
  return std::min(real(hardware.lanes * hardware.beat_bytes),
                  real(hardware.memory.channels) * hardware.memory.channel_gb_per_second * 1e3 /
                      hardware.clock_mhz);
}

Events count_events(const backend::Hardware& hardware, const Pass& pass) {
  Events events;
  events.read_bytes = real(divide_up(pass.instructions.size(), kLineInstructions) * kLineBytes);
  for (const Task& task : tasks_of(hardware, pass)) {
    const double bytes = real(task.lines * kLineBytes * std::popcount(task.lanes));
    events.read_bytes += bytes;
    events.buffer_bytes += bytes;
    if (const Instruction& it = pass.instructions[task.instruction];
        it.opcode == isa::Opcode::attend) {
      count_tile(hardware, pass, task, events);
    } else if (it.opcode == isa::Opcode::delta_rule) {
      count_delta_rule(hardware, it, events);
    } else if (it.opcode == isa::Opcode::all_gather) {
      events.buffer_bytes +=
          real(3 * it.rows * it.outputs * kBlock);  // Through a queue, to the buffer.
    } else {
      count_matmul(hardware, it, events);
    }
  }
  return events;
}

Range energy_mj(const backend::Energy& energy, const Events& events, double seconds,
                double register_clocks_per_second) {
  const auto at = [&](double Range::*end) {
    const double picojoules =
        events.memory_bytes() * energy.memory_pj_per_byte.*end +
        (events.multiply_adds + events.idle_multiply_adds) * energy.multiply_add_pj.*end +
        events.buffer_bytes * energy.buffer_pj_per_byte.*end;
    const double watts = energy.static_watts.*end +
                         register_clocks_per_second * energy.register_clock_fj.*end / 1e15;
    return picojoules / 1e9 + watts * seconds * 1e3;
  };
  return {at(&Range::low), at(&Range::high)};
}

// Each function becomes a kernel of its own, while the array waits. Its inputs go to memory as f32
// and come back through the epilogue: twice for a norm or a softmax, which must first see them
// all. The fused core already pays for one of those trips through the units, but under other work.
void add_unfused(const backend::Hardware& hardware, const Pass& pass, Tally& tally,
                 Events& events) {
  const auto add_kernel = [&](Cause cause, std::size_t values, std::size_t readings) {
    const double bytes = real(values * sizeof(float));
    const double latency = hardware.memory.latency_ns * hardware.clock_mhz / 1e3;
    const double writing = bytes / bytes_per_cycle(hardware);
    const double reading = std::max(writing, real(values) / real(hardware.epilogue_width));
    const double spent = latency + writing + real(readings) * (latency + reading);
    events.written_bytes += bytes;
    events.read_bytes += real(readings) * bytes;
    tally.total += spent;
    tally.array.at(static_cast<std::size_t>(cause)) += spent;
    tally.memory.at(static_cast<std::size_t>(cause)) += spent;
  };
  for (const Instruction& it : pass.instructions) {
    if (it.opcode == isa::Opcode::attend) add_kernel(Cause::softmax, scores_of(pass, it), 2);
    if (it.epilogue == isa::Epilogue::add_residual)
      add_kernel(Cause::norm, it.rows * outputs_of(it), 2);
    if (it.epilogue == isa::Epilogue::gelu || it.epilogue == isa::Epilogue::erf_gelu ||
        it.epilogue == isa::Epilogue::swiglu || it.epilogue == isa::Epilogue::geglu)
      add_kernel(Cause::activation, it.rows * outputs_of(it), 1);
  }
}

}  // namespace dtrans::timing
