// Generated from hw/isa.toml by `scripts/generate isa`. Do not edit.
// clang-format off
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

namespace dtrans::isa {

inline constexpr std::uint32_t kVersion = 2;
inline constexpr std::size_t kInstructionBytes = 32;

enum class Opcode : std::uint32_t { matmul = 1, attend = 2, load = 3 };
inline constexpr std::array<std::string_view, 4> kOpcodeNames = {"", "matmul", "attend", "load"};

enum class Format : std::uint32_t { int8 = 0, int4 = 1 };
inline constexpr std::array<std::string_view, 2> kFormatNames = {"int8", "int4"};

enum class Epilogue : std::uint32_t { none = 0, rope = 1, gelu = 2, swiglu = 3, add_residual = 4, set_residual = 5 };
inline constexpr std::array<std::string_view, 6> kEpilogueNames = {"none", "rope", "gelu", "swiglu", "add_residual", "set_residual"};

enum class Sink : std::uint32_t { buffer = 0, keys = 1, values = 2, memory = 3, rope_table = 4, best = 5, top = 6 };
inline constexpr std::array<std::string_view, 7> kSinkNames = {"buffer", "keys", "values", "memory", "rope_table", "best", "top"};

enum class Lookup : std::uint32_t { none = 0, position = 1, token = 2, dense = 3 };
inline constexpr std::array<std::string_view, 4> kLookupNames = {"none", "position", "token", "dense"};

enum class Fault : std::uint32_t { none = 0, illegal_instruction = 1, read_error = 2, write_error = 3, hang = 4 };
inline constexpr std::array<std::string_view, 5> kFaultNames = {"none", "illegal_instruction", "read_error", "write_error", "hang"};

enum class Cause : std::uint32_t { matmul = 0, attend = 1, stream = 2, memory = 3, softmax = 4, norm = 5, activation = 6, append = 7, epilogue = 8, setup = 9 };
inline constexpr std::array<std::string_view, 10> kCauseNames = {"matmul", "attend", "stream", "memory", "softmax", "norm", "activation", "append", "epilogue", "setup"};

/// The usual name, and the one that JSON has for it.
using NamePair = std::pair<std::string_view, std::string_view>;
inline constexpr std::array<NamePair, 6> kReleasedNames = {{
    {"matmul", "linear"},
    {"epilogue", "finish"},
    {"rope", "rotary"},
    {"rope_table", "turns"},
    {"swiglu", "gated_silu"},
    {"wide_head", "two_parts"},
}};

struct Instruction {
  Opcode opcode{};
  Format format{};
  Epilogue epilogue{};
  Sink sink{};
  bool norm{};
  bool serial{};
  bool wide_head{};
  std::size_t ahead{};
  std::size_t fetch_ahead{};
  std::size_t first_row{};
  std::size_t rows{};
  std::size_t address{};
  std::size_t bytes{};
  std::size_t source{};
  std::size_t inputs{};
  std::size_t outputs{};
  std::size_t destination{};
  std::size_t target{};
  std::size_t row_stride{};
  std::size_t team{};
  std::size_t head_stride{};
  std::size_t heads{};
  std::size_t group{};
  std::size_t skip{};
  std::size_t members{};
  Lookup lookup{};
  std::size_t lane{};
  bool spread{};
};

/// Calls `visit(name, first bit, bits, value)` for each field.
template <class Visit>
void for_each_field(const Instruction& instruction, const Visit& visit) {
  visit("opcode", 0, 4, instruction.opcode);
  visit("format", 4, 3, instruction.format);
  visit("epilogue", 7, 4, instruction.epilogue);
  visit("sink", 11, 4, instruction.sink);
  visit("norm", 15, 1, instruction.norm);
  visit("serial", 16, 1, instruction.serial);
  visit("wide_head", 17, 1, instruction.wide_head);
  visit("ahead", 18, 5, instruction.ahead);
  visit("fetch_ahead", 23, 5, instruction.fetch_ahead);
  visit("first_row", 28, 7, instruction.first_row);
  visit("rows", 35, 8, instruction.rows);
  visit("address", 43, 24, instruction.address);
  visit("bytes", 67, 32, instruction.bytes);
  visit("source", 99, 10, instruction.source);
  visit("inputs", 109, 10, instruction.inputs);
  visit("outputs", 119, 13, instruction.outputs);
  visit("destination", 132, 10, instruction.destination);
  visit("target", 142, 24, instruction.target);
  visit("row_stride", 166, 13, instruction.row_stride);
  visit("team", 179, 3, instruction.team);
  visit("head_stride", 182, 17, instruction.head_stride);
  visit("heads", 199, 8, instruction.heads);
  visit("group", 207, 8, instruction.group);
  visit("skip", 215, 8, instruction.skip);
  visit("members", 223, 6, instruction.members);
  visit("lookup", 229, 3, instruction.lookup);
  visit("lane", 232, 5, instruction.lane);
  visit("spread", 237, 1, instruction.spread);
}

inline constexpr std::size_t kControlRegister = 0x0;
inline constexpr std::size_t kProgramRegister = 0x10;
inline constexpr std::size_t kLengthRegister = 0x14;
inline constexpr std::size_t kInverseWidthRegister = 0x18;
inline constexpr std::size_t kEpsilonRegister = 0x1c;
inline constexpr std::size_t kPatienceRegister = 0x20;
inline constexpr std::size_t kFaultRegister = 0x24;
inline constexpr std::size_t kCulpritRegister = 0x28;
inline constexpr std::size_t kSignatureRegister = 0x2c;
inline constexpr std::size_t kRetiredRegister = 0x34;
inline constexpr std::size_t kResetRegister = 0x38;
inline constexpr std::size_t kVersionRegister = 0x3c;
inline constexpr std::size_t kCyclesRegister = 0x40;
inline constexpr std::size_t kCyclesHighRegister = 0x44;
constexpr std::size_t parameter_register(std::size_t index) { return 0x80 + 4 * index; }
constexpr std::size_t array_cycles_register(std::size_t index) { return 0x100 + 8 * index; }
constexpr std::size_t array_cycles_high_register(std::size_t index) { return 0x104 + 8 * index; }
constexpr std::size_t base_low_register(std::size_t index) { return 0x200 + 8 * index; }
constexpr std::size_t base_high_register(std::size_t index) { return 0x204 + 8 * index; }
constexpr std::size_t memory_cycles_register(std::size_t index) { return 0x300 + 8 * index; }
constexpr std::size_t memory_cycles_high_register(std::size_t index) { return 0x304 + 8 * index; }
constexpr std::size_t best_token_register(std::size_t index) { return 0x400 + 8 * index; }
constexpr std::size_t best_logit_register(std::size_t index) { return 0x404 + 8 * index; }
constexpr std::size_t row_position_register(std::size_t index) { return 0x800 + 16 * index; }
constexpr std::size_t row_cache_register(std::size_t index) { return 0x804 + 16 * index; }
constexpr std::size_t row_token_register(std::size_t index) { return 0x808 + 16 * index; }

}  // namespace dtrans::isa
