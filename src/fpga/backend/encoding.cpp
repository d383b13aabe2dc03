#include "fpga/backend/encoding.h"

#include "base/support/counting.h"
#include "base/support/fail.h"
#include "fpga/backend/hardware.h"

namespace dtrans::backend {
namespace {

template <class Code, std::size_t kCount>
std::string named(std::string_view field, Code code,
                  const std::array<std::string_view, kCount>& names) {
  return fmt::format(" {}={}", field, names.at(static_cast<std::size_t>(code)));
}

std::string show(std::string_view /*field*/, isa::Opcode code) {
  return fmt::format("{:6}", isa::kOpcodeNames.at(static_cast<std::size_t>(code)));
}
std::string show(std::string_view field, isa::Format code) {
  return named(field, code, isa::kFormatNames);
}
std::string show(std::string_view field, isa::Epilogue code) {
  return named(field, code, isa::kEpilogueNames);
}
std::string show(std::string_view field, isa::Sink code) {
  return named(field, code, isa::kSinkNames);
}
std::string show(std::string_view field, isa::Lookup code) {
  return named(field, code, isa::kLookupNames);
}
std::string show(std::string_view field, isa::Operand code) {
  return named(field, code, isa::kOperandNames);
}
std::string show(std::string_view field, isa::Combine code) {
  return named(field, code, isa::kCombineNames);
}
std::string show(std::string_view field, bool /*is_set*/) { return fmt::format(" {}", field); }
std::string show(std::string_view field, std::size_t value) {
  return fmt::format(" {}={}", field, value);
}

}  // namespace

std::vector<std::uint8_t> encode(std::span<const isa::Instruction> instructions) {
  std::vector<std::uint8_t> bytes(
      round_up(instructions.size() * isa::kInstructionBytes, kLineBytes));
  std::uint8_t* encoded = bytes.data();
  for (const isa::Instruction& instruction : instructions) {
    isa::for_each_field(instruction, [&](std::string_view name, int first, int bits, auto field) {
      const auto value = static_cast<std::uint64_t>(field);
      if (value >> bits != 0) {
        fail(ErrorKind::limit, "an instruction's `{}` would be {}, but it has {} bits", name, value,
             bits);
      }
      std::uint8_t* byte = encoded + first / 8;
      for (std::uint64_t rest = value << first % 8; rest != 0; rest >>= 8)
        *byte++ |= static_cast<std::uint8_t>(rest);
    });
    encoded += isa::kInstructionBytes;
  }
  return bytes;
}

std::string disassemble(const isa::Instruction& instruction) {
  std::string text;
  isa::for_each_field(instruction,
                      [&](std::string_view name, int /*first*/, int /*bits*/, auto field) {
                        if (static_cast<std::uint64_t>(field) != 0) text += show(name, field);
                      });
  return text;
}

}  // namespace dtrans::backend
