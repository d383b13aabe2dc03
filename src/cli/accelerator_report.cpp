#include "cli/accelerator_report.h"

#include <fmt/core.h>

#include <algorithm>

namespace dtrans::cli {
namespace {

// The causes that matter, largest first.
std::string shares_of(const Cycles::ByCause& causes, std::uint64_t total) {
  std::vector<std::pair<std::string, std::uint64_t>> sorted(causes.begin(), causes.end());
  std::ranges::sort(sorted, std::greater(),
                    [](const auto& each) { return std::tie(each.second, each.first); });
  std::string text;
  for (const auto& [cause, cycles] : sorted) {
    const double percent = 100 * static_cast<double>(cycles) / static_cast<double>(total);
    if (percent >= 0.05)
      text +=
          fmt::format("{}{} {:.1f}%", text.empty() ? "" : ", ", with_usual_names(cause), percent);
  }
  return text;
}

template <class Number>
std::string or_unknown(const std::optional<Number>& number, std::string_view unit = {}) {
  return number ? fmt::format("{}{}", *number, unit) : "unknown";
}

std::string line_of(const BoardHealth& it) {
  return fmt::format("  board   temperature {}, power {}, memory errors {} corrected and {} not\n",
                     or_unknown(it.celsius, " C"), or_unknown(it.watts, " W"),
                     or_unknown(it.corrected_errors), or_unknown(it.uncorrected_errors));
}

}  // namespace

std::string phase_lines(std::string_view name, const Cycles& cycles, double clock_mhz) {
  if (cycles.total == 0) return {};
  const std::string overlap =
      cycles.overlapped == 0
          ? ""
          : fmt::format(", of which a modelled {:.3f} ms overlap",
                        static_cast<double>(cycles.overlapped) / clock_mhz / 1e3);
  return fmt::format("  {:8}{} cycles, {:.3f} ms{}\n    array   {}\n    memory  {}\n", name,
                     cycles.total, static_cast<double>(cycles.total) / clock_mhz / 1e3, overlap,
                     shares_of(cycles.array, cycles.total), shares_of(cycles.memory, cycles.total));
}

std::string describe(const HostWork& work) {
  return fmt::format("{:.3f} ms, for {} transfer{} and {} register accesses", work.seconds * 1e3,
                     work.transfers, work.transfers == 1 ? "" : "s", work.register_accesses);
}

std::string to_table(const AcceleratorReport& report) {
  const EndToEnd whole = report.end_to_end();
  return fmt::format("dtrans: {} {} at {} MHz\n{}{}  host    a modelled {}; {:.3f} ms in all\n{}",
                     report.source == "board" ? "measured on" : "simulated", report.hardware,
                     report.clock_mhz, phase_lines("prefill", report.prefill, report.clock_mhz),
                     phase_lines("decode", report.decode, report.clock_mhz), describe(whole.host),
                     whole.latency_ms, report.health ? line_of(*report.health) : "");
}

}  // namespace dtrans::cli
