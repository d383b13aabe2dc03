#include "dtrans/synthesis.h"

#include <algorithm>
#include <array>

#include "base/support/fail.h"
#include "base/support/thread_pool.h"
#include "base/support/utf8.h"
#include "fpga/synthesis/analysis.h"
#include "fpga/synthesis/nextpnr.h"
#include "fpga/synthesis/yosys.h"

namespace dtrans {
namespace {

namespace fs = std::filesystem;
using backend::Fpga;
using synthesis::Job;
using synthesis::Netlist;

constexpr const char* kCore = "dtrans_core";

// The slowest first. What is left of the core is mostly the trees of registers to the lanes.
constexpr auto kModules = std::to_array<const char*>(
    {"finish", "lane", "dispatcher", "activation_buffer", "instruction_queue", "planner", "fetcher",
     "store_unit", "registers", "supervisor", "counters"});

// Yosys's time and memory grow faster than the design: it could not take a whole u280 in 24 GiB.
constexpr std::size_t kMostMultipliersAtOnce = 1024;

void require_module(const backend::Hardware& hardware, const std::string& name) {
  const auto defines = [&](const backend::SourceFile& file) {
    return fs::path(file.name).filename() == name + ".sv" && !name.ends_with("_pkg");
  };
  if (std::ranges::any_of(backend::core_sources(hardware), defines)) return;
  std::string units;
  for (const char* const unit : kModules) units += fmt::format("{}, ", unit);
  fail(ErrorKind::invalid_argument, "there is no unit {}; choose from {}or a module within them",
       quote(name), units);
}

std::vector<Job> jobs_for(const backend::Hardware& hardware, const Fpga& fpga) {
  std::vector<Job> jobs;
  if (fpga.family == Fpga::Family::ecp5) {
    jobs.push_back({synthesis::kHarness});
  } else if (hardware.multiply_adds() <= kMostMultipliersAtOnce) {
    jobs.push_back({kCore});
  }
  for (const char* const unit : kModules) jobs.push_back({unit});
  jobs.push_back({kCore, {kModules.begin(), kModules.end()}});
  return jobs;
}

void measure(const Netlist& netlist, Synthesis& result) {
  result.used = synthesis::resources_of(netlist);
  result.memory_luts = synthesis::memory_luts_of(netlist);
  result.deepest_path = synthesis::deepest_path_of(netlist);
  result.largest_fan_out = synthesis::largest_fan_out_of(netlist);
}

// `netlists` are those of kModules, and then the wiring's.
void measure_units(const backend::Hardware& hardware, std::span<const fs::path> netlists,
                   Synthesis& result) {
  std::map<std::string, Netlist, std::less<>> units;
  for (std::size_t index = 0; index < kModules.size(); ++index) {
    const auto& [name, netlist] =
        *units.emplace(kModules.at(index), Netlist(netlists[index])).first;
    result.units.push_back(
        {name, name == "lane" ? hardware.lanes : 1, synthesis::resources_of(netlist)});
  }
  measure(Netlist(netlists.back(), units), result);

  for (auto& [name, unit] : units) unit.cells.clear();
  result.units.push_back({"wiring", 1, synthesis::resources_of(Netlist(netlists.back(), units))});
  result.used = {};
  for (const UnitResources& unit : result.units) result.used += unit.each * unit.copies;
}

}  // namespace

Synthesis synthesise(const SynthesisOptions& options) {
  const backend::Hardware hardware = backend::load_hardware(options.hardware);
  if (!hardware.fpga) {
    fail(ErrorKind::bad_input, "hardware {} has no [fpga] table, so its family is unknown",
         quote(hardware.name));
  }
  const Fpga& fpga = *hardware.fpga;
  const bool is_core = options.unit.empty();
  if (!is_core) require_module(hardware, options.unit);

  // All that can be refused comes before the wait.
  const bool routes = is_core && options.routes && fpga.family == Fpga::Family::ecp5;
  const auto routing = routes ? synthesis::routing_options(fpga.part, hardware.clock_mhz)
                              : std::vector<std::string>();
  const synthesis::Tool yosys = synthesis::find_yosys(options.monitor);
  const auto nextpnr = routes ? synthesis::find_nextpnr(options.monitor) : synthesis::Tool();

  const std::vector<Job> jobs =
      is_core ? jobs_for(hardware, fpga) : std::vector<Job>{{options.unit}};
  const std::vector<fs::path> netlists = synthesis::run_yosys(
      yosys, hardware, fpga.family, jobs, options.threads == 0 ? usable_cores() : options.threads,
      options.monitor);

  Synthesis result;
  result.hardware = hardware.name;
  result.part = fpga.part;
  result.clock_mhz = hardware.clock_mhz;
  result.tool = yosys.version;
  result.command = synthesis::synthesis_command(fpga.family);
  result.available = fpga.resources;
  result.is_whole = jobs.size() != kModules.size() + 1;
  if (is_core) measure_units(hardware, std::span(netlists).last(kModules.size() + 1), result);
  if (result.is_whole) measure(Netlist(netlists[0]), result);
  if (!is_core) result.units = {{options.unit, 1, result.used}};
  if (routes && result.used.fit_in(result.available)) {
    result.routing = synthesis::route(nextpnr, fs::path(netlists[0]).replace_extension(".json"),
                                      routing, options.monitor);
  }
  return result;
}

}  // namespace dtrans
