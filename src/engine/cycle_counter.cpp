#include "engine/cycle_counter.h"

namespace dtrans::engine {

void start_decode(Device& device) {
  if (auto* const counter = dynamic_cast<CycleCounter*>(&device)) counter->start_decode();
}

std::optional<AcceleratorReport> take_report(Device& device, std::size_t decoded_tokens) {
  auto* const counter = dynamic_cast<CycleCounter*>(&device);
  std::optional<AcceleratorReport> report =
      counter != nullptr ? counter->take_report() : std::nullopt;
  if (report) report->decoded_tokens = decoded_tokens;
  return report;
}

std::uint64_t take_cycles(Device& device) {
  const std::optional<AcceleratorReport> report = take_report(device);
  return report ? report->prefill.total + report->decode.total : 0;
}

}  // namespace dtrans::engine
