// The pins of one memory port, with no core behind them.
#pragma once

#include <sim/pins.h>

#include <array>

namespace dtrans::test {

struct PortPins {
  using Pin = rtl::Pin;

  struct Address {
    Pin valid = 0, ready = 0;
    std::uint64_t address = 0;
    std::uint16_t shape = 0;

    /// An INCR burst of 64-byte beats.
    void ask(std::uint64_t first, unsigned beats) {
      valid = 1;
      address = first;
      shape = static_cast<std::uint16_t>(1U << 11 | 6U << 8 | (beats - 1));
    }
  };

  Address ar, aw;
  Pin r_valid = 0, r_last = 0, r_response = 0, r_ready = 1;
  Pin w_valid = 0, w_last = 1, w_ready = 0, b_valid = 0, b_response = 0, b_ready = 1;
  std::uint64_t w_strobe = ~std::uint64_t{0};
  std::array<std::uint8_t, 64> r_data{}, w_data{};

  const rtl::MemoryPins all{{&ar.valid, &ar.address, &ar.shape, &ar.ready},
                            &r_valid,
                            &r_last,
                            &r_response,
                            r_data.data(),
                            &r_ready,
                            {&aw.valid, &aw.address, &aw.shape, &aw.ready},
                            &w_valid,
                            &w_last,
                            &w_strobe,
                            w_data.data(),
                            &w_ready,
                            &b_valid,
                            &b_response,
                            &b_ready};
};

}  // namespace dtrans::test
