// Places and routes a netlist on an ECP5.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "dtrans/synthesis.h"
#include "fpga/synthesis/tools.h"

namespace dtrans::synthesis {

/// nextpnr's options for a part, as Lattice names it, and for a clock. Throws for an unknown part.
std::vector<std::string> routing_options(const std::string& part, double clock_mhz,
                                         std::uint32_t seed = 1);

/// The same for a whole board, whose design is more crowded.
std::vector<std::string> board_routing_options(const std::string& part, double clock_mhz,
                                               std::uint32_t seed);

/// `netlist` is Yosys's JSON, under a name that follows from its content and from `pins`, which is
/// an LPF file or empty. The entry's `json` is nextpnr's report, whose clocks the caller must
/// judge. With pins, its `config` is for ecppack.
CacheEntry place_and_route(const Tool& nextpnr, const std::filesystem::path& netlist,
                           const std::filesystem::path& pins,
                           const std::vector<std::string>& options, const Monitor& monitor);

/// Places and routes a netlist that has one clock and no pins.
Routing route(const Tool& nextpnr, const std::filesystem::path& netlist,
              const std::vector<std::string>& options, const Monitor& monitor);

}  // namespace dtrans::synthesis
