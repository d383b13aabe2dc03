// All that passes between dtrans and the module that links XRT. Any call may throw what XRT does.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace dtrans::xrt {

class Board {
 public:
  enum class Report { memory, thermal, electrical };

  virtual ~Board() = default;

  /// Programs the board, and takes its core for this process alone.
  virtual void load(const std::string& xclbin) = 0;

  /// What the xclbin says that the core's clock is; 0 if it does not say.
  [[nodiscard]] virtual double clock_mhz() const = 0;

  virtual std::uint32_t read_register(std::uint32_t offset) = 0;
  virtual void write_register(std::uint32_t offset, std::uint32_t value) = 0;

  /// A lane has one buffer, in the memory that its port is linked to. Returns its address.
  virtual std::uint64_t allocate(std::size_t lane, std::size_t bytes) = 0;
  virtual void write(std::size_t lane, std::size_t offset, std::span<const std::uint8_t> bytes) = 0;
  virtual void read(std::size_t lane, std::size_t offset, std::span<std::uint8_t> bytes) = 0;

  /// XRT's JSON.
  [[nodiscard]] virtual std::string report(Report which) const = 0;
};

using OpenBoard = Board* (*)(unsigned index);
inline constexpr const char* kOpenBoard = "dtrans_open_board";
inline constexpr const char* kModule = "libdtrans_xrt_board.so";

}  // namespace dtrans::xrt
