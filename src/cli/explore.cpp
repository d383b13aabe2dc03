#include <fmt/core.h>

#include "base/support/file.h"
#include "base/support/output.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/outputs.h"
#include "cli/terminal.h"

namespace dtrans::cli {
namespace {

// The key, without the name of its table.
std::string heading_of(const SweepAxis& axis) { return axis.key.substr(axis.key.rfind('.') + 1); }

std::string describe_energy(const std::optional<Range>& energy) {
  return energy ? fmt::format("{:.1f} to {:.1f}", energy->low, energy->high) : "unknown";
}

std::string text_of(const Exploration& it) {
  const bool has_several = it.workloads.size() > 1;
  std::string text = fmt::format(
      "Modelled: {} on {} at {} MHz, which takes {:.3f} ms as it is{}.\n"
      "{} designs fit {:.0f}% of each resource. None beats these in latency, area and "
      "energy{}:\n\n ",
      name_of(it.start.dtype), it.start.hardware, it.start.clock_mhz, it.start.latency_ms(),
      has_several ? ", for the first workload" : "", it.designs.size(), 100 * it.most_share,
      has_several ? ",\nas geometric means over the workloads" : "");
  for (const SweepAxis& axis : it.axes) text += fmt::format(" {:>6}", heading_of(axis));
  text += "  latency ms   area      LUT    DSP  BRAM  URAM  energy mJ\n";
  for (const Design& design : it.designs) {
    if (!design.is_on_front) continue;
    const Resources& used = design.resources;
    text += &design == &it.designs[it.chosen] ? '*' : ' ';
    for (std::size_t axis = 0; axis < it.axes.size(); ++axis)
      text += fmt::format(" {:>{}}", design.values[axis],
                          std::max<std::size_t>(heading_of(it.axes[axis]).size(), 6));
    text +=
        fmt::format("{:12.3f}{:6.1f}%{:9}{:7}{:6}{:6}  {}\n", design.latency_ms, 100 * design.area,
                    used.lut, used.dsp, used.bram, used.uram, describe_energy(design.energy_mj));
  }
  return text + "\n* is chosen: the smallest within 1% of the fastest.\n";
}

}  // namespace

int explore(const Arguments& arguments) {
  std::optional<Output> file;
  if (!arguments.output.empty()) file.emplace(arguments.output);
  EstimateOptions options = estimate_options(arguments);
  ExploreOptions search = arguments.exploring;
  std::vector<Workload>& more = search.more_workloads;
  for (Workload& it : more) it.model = it.model.empty() ? arguments.model : it.model;
  std::string model = arguments.model;
  if (!arguments.prompt_tokens) {
    std::tie(model, options.prompt_tokens, options.new_tokens) =
        std::tie(more[0].model, more[0].prompt_tokens, more[0].new_tokens);
    more.erase(more.begin());
  }
  const Exploration result = dtrans::explore(model, options, search);
  if (!arguments.csv.empty()) write_csv(result, arguments.csv);
  if (!arguments.report.empty()) write_report(result, arguments.report);
  if (file) {
    file->append(result.designs[result.chosen].hardware_file);
    file->commit();
  }
  write_either(arguments, to_json(result), text_of(result));
  write_notice(file ? fmt::format("wrote {}; give it to --hw", quote_path(arguments.output))
                    : "add -o FILE to write the chosen core's hardware file");
  return kExitDone;
}

}  // namespace dtrans::cli
