// What the modelled units of one pass tell each other. Each unit follows its namesake in hw/rtl.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "fpga/timing/ports.h"
#include "fpga/timing/spans.h"
#include "fpga/timing/tasks.h"

namespace dtrans::timing {

struct Query {
  const Task* tile = nullptr;
  std::size_t end_line = 0;  ///< Where the tile ends in the queues.
  std::size_t row = 0;       ///< Its last, among its instruction's.
  std::size_t rows = 1;
  std::size_t first_page = 0;
  std::size_t pages = 0;  ///< One for each block of its pair.
  Cycle started = 0;
  bool opens_tile = false;
  bool closes_tile = false;
};

struct Page {
  const Task* task = nullptr;
  std::size_t block = 0;  ///< The first, of a `matmul`'s or a `load`'s outputs.
  bool retires = false;
  std::size_t rows = 1;  ///< The rows of an `attend` that it covers.
};

struct Order {
  std::size_t instruction = 0;
  bool writes = false;
  bool retires = false;
  std::size_t lane = 0;
  Write write = {};
  bool can_wait = false;
};

/// A queue of orders to the store unit, of which at most one comes in a cycle.
struct Orders {
  std::vector<Order> all;
  Timeline made;

  void push(const Order& order, Cycle cycle) {
    all.push_back(order);
    made.push(later(cycle, made.last() + 1));
  }
};

/// The vector unit or the ring, to which the dispatcher hands tasks over.
struct SideUnit {
  std::vector<const Task*> tasks;
  Timeline handed_over;
  Timeline retired;
};

struct Core {
  Core(const backend::Hardware& its_hardware, const Pass& its_pass)
      : hardware(its_hardware),
        pass(its_pass),
        pipeline(hardware),
        tasks(tasks_of(hardware, pass)),
        ports(hardware, signals),
        unit_spans(pass.instructions.size()),
        shares_epilogue(std::ranges::any_of(pass.instructions, backend::is_for_vector_unit)),
        finished(pass.instructions.size(), kNever) {}

  [[nodiscard]] const isa::Instruction& instruction_of(const Task& task) const {
    return pass.instructions[task.instruction];
  }

  /// When at most `ahead` of the instructions before a task's are unfinished.
  [[nodiscard]] Timeline::Awaiter retired_but(const Task& task, std::size_t ahead) const {
    return retired.at(task.instruction, ahead + 1);
  }

  // Writes of f32 values leave the epilogue before the quantiser, so they can pass earlier orders.
  // Only the vector unit's are near enough to any, so other programs are spared the sorting.
  Orders& floats_exit() { return shares_epilogue ? floats : orders; }
  Orders& appends_exit() { return shares_epilogue ? appends : orders; }

  void note_work(Unit unit, std::size_t instruction, Cycle first, Cycle last) {
    CycleSpan& span = unit_spans[instruction].at(static_cast<std::size_t>(unit));
    span = {std::min(span.first, first), later(span.last, last)};
  }

  /// It retires then, or once those before it have.
  void finish(std::size_t instruction, Cycle cycle);

  const backend::Hardware& hardware;
  const Pass& pass;
  const Pipeline pipeline;
  const std::vector<Task> tasks;
  Signals signals;
  Ports ports;
  std::vector<UnitSpans> unit_spans;
  const bool shares_epilogue;

  Timeline planned;    // Each instruction.
  Timeline task_made;  // Each task, in this and the next three.
  Timeline taken;
  Timeline split;  // Its last burst is sent.
  Timeline task_ended;
  Timeline sent;  // Each burst.
  std::size_t bursts_granted = 0;
  Timeline released;  // Each line of the queues.

  std::vector<Query> queries;
  Timeline loaded;
  Timeline scored;
  Timeline pv_ended;
  std::vector<CycleSpan> exponents_read;

  std::vector<Page> pages;
  Timeline landed;
  Timeline drained;

  SideUnit vectors;
  // The first cycle in which neither the drain nor the vector unit has it.
  Cycle epilogue_free = 0;

  Orders floats;
  Orders appends;  // With the marks that retire instructions.
  Orders orders;   // Both, as the store unit gets them.
  Timeline moved;
  std::vector<Cycle> finished;
  Timeline retired;  // Each instruction, once the supervisor's count shows it.

  SideUnit ring;
  Core* next = nullptr;  // In the ring.
  Core* previous = nullptr;
  Timeline own_blocks;  // Each, once it is at the end of its queue.
  Timeline own_taken;
  Timeline other_blocks;          // Likewise.
  std::vector<std::size_t> hops;  // The hops that each of those has yet to make.
  Timeline credits;               // One for each block that the next card has taken.
  Timeline ring_news;             // An event for each of those three kinds.
};

// fetching.cpp
Process instruction_queue(Core& core);
Process planner(Core& core);
Process fetcher(Core& core);

// multiplying.cpp
Process dispatcher(Core& core);

// attending.cpp
Process attend_qk(Core& core);
Process attend_pv(Core& core);

// epilogue.cpp
Process drain(Core& core);
Process vector_unit(Core& core);

// gathering.cpp
Process ring(Core& core);
// storing.cpp
Process float_sink(Core& core);
Process append_sink(Core& core);
Process store_unit(Core& core);

}  // namespace dtrans::timing
