// What Yosys would count, in a microsecond.
#pragma once

#include <vector>

#include "fpga/backend/hardware.h"

namespace dtrans::synthesis {

std::vector<UnitResources> model_resources(const backend::Hardware& hardware,
                                           const backend::Fpga& fpga);

}  // namespace dtrans::synthesis
