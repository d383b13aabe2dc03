#include "fpga/report/trace_events.h"

#include <fmt/format.h>

#include <cmath>

#include "base/support/json.h"
#include "base/support/output.h"
#include "dtrans/trace.h"

namespace dtrans {
namespace page {

void TraceEvents::add_event(const std::string& fields) {
  events_ += fmt::format("{}{{{}}}", events_.empty() ? "" : ",\n", fields);
}

void TraceEvents::name_process(std::size_t process, std::string_view name) {
  add_event(fmt::format(R"("ph":"M","pid":{},"name":"process_name","args":{{"name":{}}})", process,
                        json_string(name)));
}

void TraceEvents::name_track(std::size_t process, std::size_t track, std::string_view name) {
  add_event(fmt::format(R"("ph":"M","pid":{},"tid":{},"name":"thread_name","args":{{"name":{}}})",
                        process, track, json_string(name)));
}

void TraceEvents::add(std::size_t process, std::size_t track, std::string_view name,
                      double begin_us, double length_us, std::string_view arguments) {
  add_event(
      fmt::format(R"("ph":"X","pid":{},"tid":{},"name":{},"ts":{:.3f},"dur":{:.3f},"args":{})",
                  process, track, json_string(name), begin_us, length_us, arguments));
}

std::string TraceEvents::text() const {
  return fmt::format("{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{}\n]}}\n", events_);
}

}  // namespace page

void write_trace(const Trace& trace, const std::filesystem::path& file) {
  const auto track_of = [](Unit unit) { return static_cast<std::size_t>(unit) + 2; };
  // Whole nanoseconds, or neighbours could seem to overlap.
  const auto microseconds = [&](std::uint64_t cycles) {
    return std::round(static_cast<double>(cycles) * 1e3 / trace.clock_mhz) / 1e3;
  };
  page::TraceEvents events;
  events.name_process(
      1, fmt::format("{}, {} at {} MHz", trace.hardware,
                     trace.source == "model" ? "modelled" : "simulated", trace.clock_mhz));
  for (const Unit unit : kUnits) events.name_track(1, track_of(unit), name_of(unit));
  for (const Span& span : trace.spans) {
    events.add(1, track_of(span.unit), span.operation, microseconds(span.begin),
               microseconds(span.end) - microseconds(span.begin),
               fmt::format(R"({{"pass":{},"instruction":{},"cycles":{}}})", span.pass,
                           span.instruction, span.end - span.begin));
  }
  write_output(file, events.text());
}

}  // namespace dtrans
