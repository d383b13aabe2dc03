// The protocol checkers catch a core that breaks each rule.
#include "devices/rtl/axi_checker.h"

#include <gtest/gtest.h>

#include <functional>

#include "helpers/checks.h"
#include "helpers/port_pins.h"

namespace dtrans::test {
namespace {

TEST(AxiChecker, CatchesAMasterThatBreaksARule) {
  const std::vector<std::pair<std::string, std::function<void(PortPins&)>>> slips = {
      {"AR channel: valid fell", [](PortPins& it) { it.ar.valid = 0; }},
      {"AR channel: a burst changed", [](PortPins& it) { it.ar.address += 64; }},
      {"W channel: valid fell", [](PortPins& it) { it.w_valid = 0; }},
      {"W channel: a beat changed", [](PortPins& it) { it.w_data[63] = 1; }},
      {"W channel: a beat changed", [](PortPins& it) { it.w_strobe = 1; }},
      {"crosses 4 KiB", [](PortPins& it) { it.aw.ask(4096 - 64, 2); }},
      {"not aligned", [](PortPins& it) { it.aw.ask(8, 1); }},
      {"not INCR", [](PortPins& it) { it.aw.ask(0, 1), it.aw.shape ^= 3U << 11; }},
      {"not full width", [](PortPins& it) { it.aw.ask(0, 1), it.aw.shape ^= 1U << 8; }},
      {"last is not on", [](PortPins& it) { it.aw.ask(0, 2), it.aw.ready = it.w_ready = 1; }},
  };
  for (const auto& [words, slip] : slips) {
    PortPins pins;
    rtl::MemoryPortChecker checker(pins.all, 0, 64);
    pins.ar.ask(4096 - 128, 2);
    pins.w_valid = 1;
    checker.check();
    checker.check();
    slip(pins);
    EXPECT_TRUE(throws(ErrorKind::device, words, [&] { checker.check(); }));
    EXPECT_TRUE(throws(ErrorKind::device, "high in reset", [&] { checker.check_in_reset(); }));
  }
}

TEST(AxiChecker, CatchesAControlPortThatBreaksARule) {
  rtl::Pin low = 0;
  rtl::Pin asks = 0;
  rtl::Pin b_valid = 0;
  rtl::Pin r_valid = 1;
  std::uint16_t address = 0;
  std::uint32_t data = 0;
  const rtl::LitePins pins{&low, &address, &low,     &low,  &data,    &low, &b_valid, &low,
                           &low, &asks,    &address, &asks, &r_valid, &low, &data,    &low};
  rtl::ControlPortChecker checker(pins);
  const auto check = [&] { checker.check(); };
  EXPECT_TRUE(throws(ErrorKind::device, "R answers no read", check));

  std::swap(asks, r_valid);
  check();
  std::swap(asks, r_valid);
  check();
  ++data;
  EXPECT_TRUE(throws(ErrorKind::device, "R changed", check));
  b_valid = 1;
  EXPECT_TRUE(throws(ErrorKind::device, "B answers no write", check));
}

}  // namespace
}  // namespace dtrans::test
