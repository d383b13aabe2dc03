#include "fpga/timing/spans.h"

namespace dtrans::timing {

void add_spans(const compiler::Program& program, const backend::Schedule& schedule,
               std::span<const UnitSpans> unit_spans, std::size_t pass, std::uint64_t elapsed,
               Trace& trace) {
  for (std::size_t index = 0; index < unit_spans.size(); ++index) {
    const std::string name = compiler::operation_name(program, schedule.operations[index]);
    for (const Unit unit : kUnits) {
      const auto [first, last] = unit_spans[index].at(static_cast<std::size_t>(unit));
      if (first <= last)
        trace.spans.push_back({unit, name, pass, index, elapsed + first - 1, elapsed + last});
    }
  }
}

}  // namespace dtrans::timing
