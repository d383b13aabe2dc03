// The memory model against published figures for the U280's HBM.
#include <gtest/gtest.h>

#include "devices/rtl/memory_port.h"
#include "helpers/cards.h"
#include "helpers/port_pins.h"

namespace dtrans::test {
namespace {

using timing::Access;

constexpr std::size_t kBeat = 64;
constexpr std::size_t kBytes = 8 << 20;

// The port ticks at 1 GHz, so that it is never what limits the channel, and cycles are nanoseconds.
class Hbm : public testing::TestWithParam<std::string> {
 protected:
  Hbm() { port.write(0, std::vector<std::uint8_t>(kBytes)); }

  void tick() { port.exchange(static_cast<double>(now_ns++)); }

  /// Asks for bursts `stride` apart as fast as they are taken, and returns GB/s for all channels.
  double read_rate(unsigned beats, std::size_t stride) {
    std::size_t delivered = 0;
    const std::size_t start_ns = now_ns;
    for (std::size_t offset = 0; now_ns < start_ns + 400'000; delivered += pins.r_valid * kBeat) {
      pins.ar.ask(base + offset % kBytes, beats);
      tick();
      offset += pins.ar.ready * stride;
    }
    return static_cast<double>(delivered * hardware.memory.channels) /
           static_cast<double>(now_ns - start_ns);
  }

  std::size_t read_latency() {
    pins.ar.ask(base, 1);
    const std::size_t start_ns = now_ns;
    for (tick(), pins.ar.valid = 0; pins.r_valid == 0;) tick();
    return now_ns - 1 - start_ns;
  }

  backend::Hardware hardware = hardware_named(GetParam());
  PortPins pins;
  timing::Channel channel{hardware.memory, 0};
  rtl::Stalls no_stalls{std::nullopt};
  rtl::MemoryPort port{pins.all, 0, hardware, channel, no_stalls};
  std::uint64_t base = port.allocate(kBytes);
  std::size_t now_ns = 0;
};

TEST_P(Hbm, NeverAnswersWithin250nsAndSometimesRefreshes) {
  std::size_t slow = 0;
  while (now_ns < 390'000) {
    const std::size_t latency = read_latency();
    ASSERT_GE(latency, 250);
    slow += latency > 300 ? 1 : 0;
  }
  EXPECT_GE(slow, 90) << "of 100 refreshes";
}

TEST_P(Hbm, StreamsAtNoMoreThan425GBPerSecond) {
  for (const unsigned beats : {4, 16, 64}) {
    const double rate = read_rate(beats, beats * kBeat);
    EXPECT_LE(rate, 425) << beats;
    EXPECT_GE(rate, 410) << beats;
  }
}

TEST_P(Hbm, LosesBandwidthToRowMisses) { EXPECT_LT(read_rate(4, 8192), 425.0 / 2); }

TEST_P(Hbm, TakesOnlySoManyBursts) {
  pins.r_ready = 0;
  pins.ar.ask(base, 1);
  std::size_t taken = 0;
  for (; now_ns < 2000; taken += pins.ar.ready) tick();
  EXPECT_EQ(taken, 32);
}

TEST_P(Hbm, PaysToTurnRoundAndToWritePartOfAWord) {
  const auto time_of = [&](std::initializer_list<Access> accesses) {
    timing::Channel fresh(hardware.memory, 31);
    double last_ns = 0;
    for (const Access access : accesses) last_ns = fresh.serve(0, access, 0, kBeat);
    return last_ns;
  };
  const double reads = time_of({Access::read, Access::read, Access::read});
  const double with_write = time_of({Access::read, Access::write, Access::read});
  EXPECT_DOUBLE_EQ(with_write, reads + 2 * 20);
  EXPECT_GT(time_of({Access::read, Access::partial_write, Access::read}), with_write);
}

TEST_P(Hbm, ShowsAWriteOnlyOnceItIsAnswered) {
  pins.aw.ask(base + kBeat, 1);
  pins.w_valid = 1;
  pins.w_data.fill(7);
  pins.w_strobe = 0b10;
  std::array<std::uint8_t, backend::kLineBytes> line{};
  std::array<std::uint8_t, backend::kLineBytes> expected{};
  for (tick(), pins.aw.valid = pins.w_valid = 0; pins.b_valid == 0; tick()) {
    port.read(0, line);
    ASSERT_EQ(line, expected);
  }
  expected[kBeat + 1] = 7;
  port.read(0, line);
  EXPECT_EQ(line, expected);
  EXPECT_GE(now_ns, 250);
}

INSTANTIATE_TEST_SUITE_P(Boards, Hbm, testing::Values("u280", "u55c"));

}  // namespace
}  // namespace dtrans::test
