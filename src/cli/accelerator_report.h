// The accelerator's cycles, for people.
#pragma once

#include <string>

#include "dtrans/accelerator.h"

namespace dtrans::cli {

std::string phase_lines(std::string_view name, const Cycles& cycles, double clock_mhz);
std::string to_table(const AcceleratorReport& report);

std::string describe(const HostWork& work);

}  // namespace dtrans::cli
