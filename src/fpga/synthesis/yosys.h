// Runs Yosys over a core's modules.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "fpga/backend/hardware.h"
#include "fpga/synthesis/tools.h"

namespace dtrans::synthesis {

/// hw/fpga/ecp5's, which holds a core for routing.
inline constexpr const char* kHarness = "dtrans_timing_harness";

struct Job {
  std::string top;
  std::vector<std::string> left_out = {};  ///< Modules that stay empty boxes.
};

std::string synthesis_command(const backend::Fpga& fpga);

/// Returns each job's entry, whose `blif` is its flat netlist. The harness's has a `json` too.
std::vector<CacheEntry> run_yosys(const Tool& yosys, const backend::Hardware& hardware,
                                  const backend::Fpga& fpga, std::span<const Job> jobs,
                                  std::size_t threads, const Monitor& monitor);

}  // namespace dtrans::synthesis
