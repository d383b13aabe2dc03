// Instructions as bytes for the core, and as text for people.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "fpga/backend/isa.h"

namespace dtrans::backend {

/// Padded to whole lines. Throws if a value does not fit its field.
std::vector<std::uint8_t> encode(std::span<const isa::Instruction> instructions);

/// The opcode, then each field that is not zero, as in "matmul norm rows=1 inputs=12".
std::string disassemble(const isa::Instruction& instruction);

}  // namespace dtrans::backend
