// All that passes between dtrans and a whole board that Verilator has built.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace dtrans::board {

using Byte = std::optional<std::uint8_t>;

struct Inputs {
  Byte ethernet;      ///< None between frames.
  bool tick = false;  ///< Ten times a second.
};

struct Outputs {
  Byte ethernet;
  Byte console;
  bool is_busy = false;                    ///< It uses memory, or its BIOS has yet to start that.
  const char* failed_assertion = nullptr;  ///< Its "file:line".
};

/// It starts as after a reset.
class Verilated {
 public:
  virtual ~Verilated() = default;

  virtual Outputs cycle(const Inputs& inputs) = 0;

  /// Writes straight into the memory model, in whole words of 16 bytes.
  virtual void write_dram(std::uint64_t address, const std::uint8_t* bytes, std::size_t count) = 0;
};

using MakeBoard = Verilated* (*)();
inline constexpr const char* kMakeBoard = "dtrans_make_board";

}  // namespace dtrans::board
