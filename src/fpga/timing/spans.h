// A pass's spans in a trace, alike from the model and from the RTL.
#pragma once

#include <array>
#include <span>

#include "dtrans/trace.h"
#include "fpga/backend/schedule.h"
#include "fpga/timing/processes.h"

namespace dtrans::timing {

/// The cycles from a unit's first work on an instruction to its last.
struct CycleSpan {
  Cycle first = kNever;
  Cycle last = kLongAgo;
};
using UnitSpans = std::array<CycleSpan, kUnits.size()>;

/// `unit_spans` has one for each instruction, of a pass that starts after `elapsed` cycles.
void add_spans(const compiler::Program& program, const backend::Schedule& schedule,
               std::span<const UnitSpans> unit_spans, std::size_t pass, std::uint64_t elapsed,
               Trace& trace);

}  // namespace dtrans::timing
