// The RTL's assertions stop with a file and a line, but no message: a message inside a lane would
// keep Verilator from sharing one copy of the lanes' code. This finds the label in the source.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "fpga/backend/sources.h"

namespace dtrans::rtl {

/// "SumsEndApart, at lane/dtrans_lanes.sv:120", from a `place` of that form.
std::string describe_assertion(std::span<const backend::SourceFile> sources,
                               std::string_view place);

}  // namespace dtrans::rtl
