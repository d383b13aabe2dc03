#include "fpga/synthesis/flow.h"

#include <map>

#include "base/support/fail.h"
#include "base/support/thread_pool.h"
#include "base/support/utf8.h"
#include "fpga/backend/released_names.h"
#include "fpga/synthesis/analysis.h"
#include "fpga/synthesis/modules.h"
#include "fpga/synthesis/nextpnr.h"
#include "fpga/synthesis/yosys.h"

namespace dtrans::synthesis {
namespace {

namespace fs = std::filesystem;
using backend::Fpga;

constexpr const char* kCore = "dtrans_core";

// Yosys's time and memory grow faster than the design: it could not take a whole u280 in 24 GiB.
constexpr std::size_t kMostMultipliersAtOnce = 1024;

std::vector<Job> jobs_for(const backend::Hardware& hardware, const Fpga& fpga) {
  std::vector<Job> jobs;
  if (fpga.family == Fpga::Family::ecp5) {
    jobs.push_back({kHarness});
  } else if (hardware.multiply_adds() <= kMostMultipliersAtOnce) {
    jobs.push_back({kCore});
  }
  Job wiring{kCore};
  for (const std::string_view unit : units_of(hardware)) {
    jobs.push_back({module_of(unit)});
    wiring.left_out.push_back(module_of(unit));
  }
  jobs.push_back(wiring);
  return jobs;
}

void measure(const Netlist& netlist, Synthesis& result) {
  result.used = resources_of(netlist);
  result.memory_luts = memory_luts_of(netlist);
  result.deepest_path = deepest_path_of(netlist);
  result.largest_fan_out = largest_fan_out_of(netlist);
}

// `netlists` are those of the units, and then the wiring's.
void measure_units(const backend::Hardware& hardware, std::span<const CacheEntry> netlists,
                   Synthesis& result) {
  std::map<std::string, Netlist, std::less<>> units;
  for (std::size_t index = 0; const std::string_view name : units_of(hardware)) {
    const Netlist& netlist =
        units.emplace(module_of(name), Netlist(netlists[index++].file("blif"))).first->second;
    result.units.push_back({backend::with_released_names(name),
                            name.starts_with("lane") ? hardware.lanes : 1, resources_of(netlist)});
  }
  const fs::path wiring = netlists.back().file("blif");
  measure(Netlist(wiring, units), result);

  for (auto& [name, unit] : units) unit.cells.clear();
  result.units.push_back({"wiring", 1, resources_of(Netlist(wiring, units))});
  result.used = total_of(result.units);
}

}  // namespace

Synthesis run_flow(const backend::Hardware& hardware, const SynthesisOptions& options) {
  if (!hardware.fpga) {
    fail(ErrorKind::bad_input, "hardware {} has no [fpga] table, so its family is unknown",
         quote(hardware.name));
  }
  const Fpga& fpga = *hardware.fpga;
  const bool is_core = options.unit.empty();
  const std::vector<Job> jobs =
      is_core ? jobs_for(hardware, fpga) : std::vector(1, Job{find_module(hardware, options.unit)});

  // All that can be refused comes before the wait.
  const bool routes = is_core && options.routes && fpga.family == Fpga::Family::ecp5;
  const auto routing =
      routes ? routing_options(fpga.part, hardware.clock_mhz) : std::vector<std::string>();
  const Tool yosys = find_yosys(options.monitor);
  const auto nextpnr = routes ? find_nextpnr(options.monitor) : Tool();

  const std::vector<CacheEntry> netlists =
      run_yosys(yosys, hardware, fpga, jobs,
                options.threads == 0 ? usable_cores() : options.threads, options.monitor);

  Synthesis result;
  result.hardware = hardware.name;
  result.part = fpga.part;
  result.clock_mhz = hardware.clock_mhz;
  result.tool = yosys.version;
  result.command = synthesis_command(fpga);
  result.available = fpga.resources;
  result.reserved = fpga.reserved;
  const std::size_t parts = units_of(hardware).size() + 1;
  result.is_whole = jobs.size() != parts;
  if (is_core) measure_units(hardware, std::span(netlists).last(parts), result);
  if (result.is_whole) measure(Netlist(netlists[0].file("blif")), result);
  if (!is_core) result.units = {{options.unit, 1, result.used}};
  if (routes && result.used.fit_in(result.available - result.reserved)) {
    result.routing = route(nextpnr, netlists[0].file("json"), routing, options.monitor);
  }
  return result;
}

}  // namespace dtrans::synthesis
