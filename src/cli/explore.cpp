#include <fmt/core.h>

#include "base/support/file.h"
#include "base/support/output.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/outputs.h"
#include "cli/terminal.h"

namespace dtrans::cli {
namespace {

JsonObject fields_of(const Design& it) {
  return {{"lanes", it.lanes},
          {"token_rows", it.token_rows},
          {"tile_tokens", it.tile_tokens},
          {"queue_bytes", it.queue_bytes},
          {"latency_ms", it.latency_ms},
          {"energy_mj_range", to_json(it.energy_mj)},
          {"area", it.area},
          {"resources", to_json(it.resources)},
          {"on_front", it.is_on_front}};
}

JsonObject fields_of(const Exploration& it) {
  JsonObject fields = {{"hw", it.start.hardware},
                       {"source", "model"},
                       {"dtype", name_of(it.start.dtype)},
                       {"clock_mhz", it.start.clock_mhz},
                       {"given_latency_ms", it.start.latency_ms()},
                       {"chosen", fields_of(it.designs[it.chosen])}};
  for (const Design& design : it.designs) fields["designs"].push_back(fields_of(design));
  return fields;
}

std::string text_of(const Exploration& it) {
  std::string text = fmt::format(
      "Modelled: {} on {} at {} MHz, which takes {:.3f} ms as it is.\n"
      "{} designs fit {:.0f}% of each resource. None beats these in latency, area and energy:\n\n"
      "  lanes  rows  tile  queue KiB  latency ms   area      LUT    DSP  BRAM  URAM  energy mJ\n",
      name_of(it.start.dtype), it.start.hardware, it.start.clock_mhz, it.start.latency_ms(),
      it.designs.size(), 100 * it.most_share);
  for (const Design& design : it.designs) {
    if (!design.is_on_front) continue;
    const Resources& used = design.resources;
    const std::optional<Range>& energy = design.energy_mj;
    text += fmt::format(
        "{}{:6}{:6}{:6}{:11}{:12.3f}{:6.1f}%{:9}{:7}{:6}{:6}  {}\n",
        &design == &it.designs[it.chosen] ? '*' : ' ', design.lanes, design.token_rows,
        design.tile_tokens, design.queue_bytes >> 10, design.latency_ms, 100 * design.area,
        used.lut, used.dsp, used.bram, used.uram,
        energy ? fmt::format("{:.1f} to {:.1f}", energy->low, energy->high) : "unknown");
  }
  return text + "\n* is chosen: the smallest within 1% of the fastest.\n";
}

}  // namespace

int explore(const Arguments& arguments) {
  std::optional<Output> file;
  if (!arguments.output.empty()) file.emplace(arguments.output);
  const Exploration result =
      dtrans::explore(arguments.model, estimate_options(arguments), arguments.most_share);
  if (!arguments.report.empty()) write_report(result, arguments.report);
  if (file) {
    file->append(result.designs[result.chosen].hardware_file);
    file->commit();
  }
  write_either(arguments, fields_of(result), text_of(result));
  write_notice(file ? fmt::format("wrote {}; give it to --hw", quote_path(arguments.output))
                    : "add -o FILE to write the chosen core's hardware file");
  return kExitDone;
}

}  // namespace dtrans::cli
