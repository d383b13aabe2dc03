// What Yosys would count, in a microsecond.
#pragma once

#include <vector>

#include "fpga/backend/hardware.h"

namespace dtrans::synthesis {

std::vector<UnitResources> model_resources(const backend::Hardware& hardware,
                                           backend::Fpga::Family family);

}  // namespace dtrans::synthesis
