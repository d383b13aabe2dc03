// All that the driver can do to a card: its control port, its memory and its reset.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "dtrans/accelerator.h"
#include "fpga/timing/spans.h"

namespace dtrans::card {

class Transport {
 public:
  virtual ~Transport() = default;

  /// As `AcceleratorReport::source` names it.
  [[nodiscard]] virtual std::string_view source() const = 0;

  /// How long an instruction may take. A simulation has no deadline: its clock cannot stop.
  [[nodiscard]] virtual std::optional<double> deadline_seconds() const { return std::nullopt; }
  [[nodiscard]] virtual std::optional<BoardHealth> health() const { return std::nullopt; }
  /// For each instruction of the last program, where they can be seen.
  [[nodiscard]] virtual std::vector<timing::UnitSpans> unit_spans() const { return {}; }

  /// Has memory answer reads with a bus error until the next reset, if it can be made to.
  virtual bool fail_reads() { return false; }

  /// Memory keeps its contents.
  virtual void reset() = 0;

  virtual std::uint32_t read_register(std::size_t offset) = 0;
  virtual void write_register(std::size_t offset, std::uint32_t value) = 0;

  /// Lets a little time pass, between two looks at a register.
  virtual void pause() = 0;

  /// Sets `bytes` aside in a lane's channel, in place of any before, and returns their address on
  /// its port.
  virtual std::uint64_t allocate(std::size_t lane, std::size_t bytes) = 0;

  /// Whole lines, counted from the start of the lane's allocation.
  virtual void write_memory(std::size_t lane, std::size_t line,
                            std::span<const std::uint8_t> bytes) = 0;
  virtual void read_memory(std::size_t lane, std::size_t line, std::span<std::uint8_t> bytes) = 0;
};

}  // namespace dtrans::card
