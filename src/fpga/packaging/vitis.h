// What Vitis needs to know of a core.
#pragma once

#include <string>

#include "fpga/backend/hardware.h"

namespace dtrans::packaging {

/// The kernel's ports and arguments.
std::string kernel_xml(const backend::Hardware& hardware, bool has_links);

/// The kernel's clock, and the memory behind each port.
std::string link_config(const backend::Hardware& hardware, const backend::Fpga& fpga);

}  // namespace dtrans::packaging
