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

std::string synthesis_command(backend::Fpga::Family family);

/// Returns each job's flat netlist, as BLIF in the cache. The harness's is beside it as JSON too.
std::vector<std::filesystem::path> run_yosys(const Tool& yosys, const backend::Hardware& hardware,
                                             backend::Fpga::Family family,
                                             std::span<const Job> jobs, std::size_t threads,
                                             const Monitor& monitor);

}  // namespace dtrans::synthesis
