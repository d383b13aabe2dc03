// The core's top in plain Verilog, with a port for every AXI signal, named as Vivado expects.
#pragma once

#include <array>
#include <string>

#include "fpga/backend/hardware.h"

namespace dtrans::packaging {

/// The ring's AXI4-Stream ports, for the next card and for the one before.
inline constexpr std::array kTxPorts = {"to_next", "to_previous"};
inline constexpr std::array kRxPorts = {"from_next", "from_previous"};

/// Without `has_links` it has no ports for the ring, so that Vitis can link the core alone.
std::string flat_top(const backend::Hardware& hardware, bool has_links);

}  // namespace dtrans::packaging
