// The accelerator's cycles, for programs and for people.
#pragma once

#include <string>

#include "cli/shared.h"

namespace dtrans::cli {

JsonObject to_json(const AcceleratorReport& report);
std::string phase_lines(std::string_view name, const Cycles& cycles, double clock_mhz);
std::string to_table(const AcceleratorReport& report);

}  // namespace dtrans::cli
