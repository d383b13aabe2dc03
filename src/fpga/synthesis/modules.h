// The names of the RTL's modules. A unit's name is its module's, without the prefix.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "fpga/backend/hardware.h"

namespace dtrans::synthesis {

/// The units that are synthesised alone, the slowest first. What is left of the core is mostly the
/// trees of registers to the lanes.
inline constexpr auto kCoreUnits = std::to_array<std::string_view>(
    {"epilogue", "lane", "lane_port", "dispatcher", "activation_buffer", "instruction_queue",
     "planner", "fetcher", "store_unit", "registers", "supervisor", "counters"});

/// Those units, and the ring if the core has one.
std::vector<std::string_view> units_of(const backend::Hardware& hardware);

std::string module_of(std::string_view unit);

/// The module that a user means by a module's name, a unit's, or a unit's released name.
/// Throws if there is none.
std::string find_module(const backend::Hardware& hardware, std::string_view name);

}  // namespace dtrans::synthesis
