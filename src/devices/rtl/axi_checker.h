// Holds the core to the AXI4 rules that bind it, on every port and in every cycle. Each check runs
// once both sides' pins are set, and throws if a rule is broken.
#pragma once

#include <sim/pins.h>

#include <array>
#include <cstdint>
#include <deque>

namespace dtrans::rtl {

constexpr std::size_t beats_of(std::uint16_t shape) { return (shape & 0xFFU) + 1; }

class MemoryPortChecker {
 public:
  MemoryPortChecker(const MemoryPins& pins, std::size_t lane, std::size_t beat_bytes)
      : pins_(pins), lane_(lane), beat_bytes_(beat_bytes) {}

  void check();

  /// Also forgets what was in flight.
  void check_in_reset();

 private:
  struct Address {
    bool waits = false;
    std::uint64_t address = 0;
    std::uint16_t shape = 0;
  };

  void check_address(const char* channel, const AddressPins& pins, Address& last) const;
  void check_data();
  void require(bool holds, const char* channel, const char* rule) const;

  const MemoryPins& pins_;
  std::size_t lane_;
  std::size_t beat_bytes_;

  Address ar_, aw_;
  bool w_waits_ = false;
  std::array<std::uint8_t, 64> w_data_{};
  std::uint64_t w_strobe_ = 0;
  Pin w_last_ = 0;

  // The lengths of bursts whose address has come but not their data, and the other way round.
  std::deque<std::size_t> announced_, sent_;
  std::size_t beats_ = 0;
};

class ControlPortChecker {
 public:
  explicit ControlPortChecker(const LitePins& pins) : pins_(pins) {}

  void check();
  void check_in_reset();

 private:
  const LitePins& pins_;
  std::size_t addresses_ = 0, words_ = 0, reads_ = 0;  // Taken, and not yet answered.
  bool b_waits_ = false, r_waits_ = false;
  Pin b_response_ = 0, r_response_ = 0;
  std::uint32_t r_data_ = 0;
};

}  // namespace dtrans::rtl
