// What a netlist costs, and where it will be slow.
#pragma once

#include "dtrans/synthesis.h"
#include "fpga/synthesis/netlist.h"

namespace dtrans::synthesis {

Resources resources_of(const Netlist& netlist);
std::size_t memory_luts_of(const Netlist& netlist);
LogicPath deepest_path_of(const Netlist& netlist);
FanOut largest_fan_out_of(const Netlist& netlist);

}  // namespace dtrans::synthesis
