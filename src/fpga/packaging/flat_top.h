// The core's top in plain Verilog, with a port for every AXI signal, named as Vivado expects.
#pragma once

#include <string>

#include "fpga/backend/hardware.h"

namespace dtrans::packaging {

std::string flat_top(const backend::Hardware& hardware);

}  // namespace dtrans::packaging
