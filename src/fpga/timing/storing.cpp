// The store unit, and the supervisor's count of the instructions that have retired.
#include "fpga/timing/core.h"

namespace dtrans::timing {

namespace {

// Puts the orders of both exits into one queue, by their cycles.
Process pass_orders(Core& core, const Orders& exit) {
  for (std::size_t index = 0;; ++index) {
    const Cycle made = co_await exit.made.at(index);
    co_await Turn(made - core.pipeline.gained_at);
    core.orders.push(exit.all[index], made);
  }
}

}  // namespace

Process float_sink(Core& core) { return pass_orders(core, core.floats); }
Process append_sink(Core& core) { return pass_orders(core, core.appends); }

Process store_unit(Core& core) {
  std::vector<Cycle> finished(core.pass.instructions.size(), kNever);
  Cycle now = 0;
  std::size_t group_end = 0;
  for (std::size_t index = 0;; ++index) {
    // The first of a group of writes waits until the last has come.
    for (bool is_open = index == group_end; is_open;) {
      now = later(now, co_await core.orders.made.at(group_end));
      const Order& last = core.orders.all[group_end++];
      is_open = last.can_wait && !last.retires && group_end - index < depths::kHeldWrites;
    }
    now = later(now + 1, co_await core.orders.made.at(index) + depths::kFifoCycles);
    Order order = core.orders.all[index];
    if (order.writes) {
      const std::size_t earlier = core.ports.writes(order.lane);
      now = later(now, co_await core.ports.answered[order.lane].at(earlier, depths::kWrites) + 1);
      order.write.sent = now;
      core.ports.write(order.lane, order.write);
    }
    core.moved.push(now);
    // A cycle in which the instruction before retires counts as that one's.
    if (now >= core.retired.last()) core.note_work(Unit::store, core.retired.size(), now, now);
    if (!order.retires) continue;

    ++now;
    for (std::size_t lane = 0; lane < core.hardware.lanes; ++lane)
      now = later(now, co_await core.ports.answered[lane].at(core.ports.writes(lane), 1) + 1);
    finished[order.instruction] = now + 2;
    for (std::size_t next = core.retired.size(); next < finished.size() && finished[next] != kNever;
         ++next) {
      core.retired.push(later(finished[next], core.retired.last() + 1));
      core.note_work(Unit::store, next, core.retired.last() - 1, core.retired.last() - 1);
      if (backend::is_for_vector_unit(core.pass.instructions[next]))
        core.vector_retired.push(core.retired.last());
    }
  }
}

}  // namespace dtrans::timing
