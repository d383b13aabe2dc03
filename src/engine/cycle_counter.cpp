#include "engine/cycle_counter.h"

namespace dtrans::engine {

Cycles cycles_of(const Device& device) {
  const auto* const counter = dynamic_cast<const CycleCounter*>(&device);
  return counter != nullptr ? counter->cycles() : Cycles();
}

std::optional<AcceleratorReport> report_since(const Device& device, const Cycles& start,
                                              const Cycles& prefilled, std::size_t decoded_tokens) {
  const auto* const counter = dynamic_cast<const CycleCounter*>(&device);
  std::optional<AcceleratorReport> report = counter != nullptr ? counter->describe() : std::nullopt;
  if (report) {
    (report->prefill = prefilled) -= start;
    (report->decode = counter->cycles()) -= prefilled;
    report->decoded_tokens = decoded_tokens;
  }
  return report;
}

}  // namespace dtrans::engine
