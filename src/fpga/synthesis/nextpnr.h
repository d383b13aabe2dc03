// Places and routes a netlist on an ECP5.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "dtrans/synthesis.h"
#include "fpga/synthesis/tools.h"

namespace dtrans::synthesis {

/// nextpnr's options for a part, as Lattice names it, and for a clock. Throws for an unknown part.
std::vector<std::string> routing_options(const std::string& part, double clock_mhz);

/// `netlist` is Yosys's JSON, under a name that follows from its content.
Routing route(const Tool& nextpnr, const std::filesystem::path& netlist,
              const std::vector<std::string>& options, const Monitor& monitor);

}  // namespace dtrans::synthesis
