// The uio device over a plain file, whose first page stands for the registers. That page is
// protected, so each access to it traps, and is passed on to a simulated core.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <csignal>
#include <cstring>
#include <fstream>

#include "base/support/replacement.h"
#include "base/support/temporary_folder.h"
#include "devices/card/card.h"
#include "devices/card/known_answer.h"
#include "devices/uio/uio_transport.h"
#include "helpers/cards.h"
#include "helpers/checks.h"

namespace dtrans::test {
namespace {

class Uio : public testing::Test {
 protected:
  static constexpr std::size_t kPage = 4096;
  static constexpr std::size_t kLaneBytes = 1 << 19;
  static constexpr std::uint64_t kPhysical = 0x8'4000'0000;

  Uio() {
    write_atomically(device, std::string(kPage + 2 * kLaneBytes, '\0'));
    write_atomically(folder.path() / "maps/map0/addr", "0x00000000a0000000\n");
    write_atomically(folder.path() / "maps/map0/size", "0x0000000000001000\n");
    write_atomically(folder.path() / "maps/map1/addr", fmt::format("{:#018x}\n", kPhysical));
    write_atomically(folder.path() / "maps/map1/size", fmt::format("{:#018x}\n", 2 * kLaneBytes));
  }

  [[nodiscard]] std::shared_ptr<Transport> open() const {
    return std::make_shared<uio::UioTransport>(device, folder.path(), hardware, 60);
  }

  // Where this process has mapped the device's file from that offset.
  [[nodiscard]] std::uint8_t* mapping_at(std::size_t offset) const {
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
      if (line.ends_with(device.native()) &&
          line.find(fmt::format("s {:08x} ", offset)) != std::string::npos)
        return std::bit_cast<std::uint8_t*>(std::stoull(line, nullptr, 16));
    }
    return nullptr;
  }

  backend::Hardware hardware = hardware_named("ecp5");
  TemporaryFolder folder;
  std::filesystem::path device = folder.path() / "uio0";
};

TEST_F(Uio, RefusesASecondUserAModelThatIsTooLargeAndAMissingMap) {
  {
    const auto card = open();
    EXPECT_EQ(card->allocate(1, kLaneBytes), kPhysical + kLaneBytes);
    EXPECT_TRUE(throws(ErrorKind::limit, "only 1 MiB are reserved",
                       [&] { card->allocate(0, 2 * kLaneBytes); }));
    EXPECT_TRUE(throws(ErrorKind::device, "another process", [&] { std::ignore = open(); }));
  }
  std::filesystem::remove_all(folder.path() / "maps/map1");
  EXPECT_TRUE(throws(ErrorKind::device, "and then its memory", [&] { std::ignore = open(); }));
}

#if defined(__x86_64__)

// The simulated core has its own memory, so the mapped one is copied there for each program.
struct Bus {
  static constexpr greg_t kSingleStep = 0x100;
  static constexpr greg_t kWriteFault = 2;

  std::shared_ptr<rtl::Simulation> core;
  std::span<std::uint8_t> registers;
  std::vector<std::span<std::uint8_t>> lanes = {};
  std::vector<std::uint64_t> bases = {};  // In the simulation.
  std::vector<std::uint32_t> written_bases = std::vector<std::uint32_t>(4);
  std::size_t offset = 0;
  bool writes = false;

  void before_access(const void* address, mcontext_t& processor) {
    offset = static_cast<const std::uint8_t*>(address) - registers.data();
    writes = (processor.gregs[REG_ERR] & kWriteFault) != 0;
    processor.gregs[REG_EFL] |= kSingleStep;
    ::mprotect(registers.data(), registers.size(), PROT_READ | PROT_WRITE);
    if (writes) return;
    core->pause();
    const std::uint32_t value = core->read_register(offset);
    std::memcpy(&registers[offset], &value, sizeof value);
    if (offset != isa::kControlRegister || (value & card::kDone) == 0) return;
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) core->read_memory(lane, 0, lanes[lane]);
  }

  void after_access(mcontext_t& processor) {
    std::uint32_t value = 0;
    std::memcpy(&value, &registers[offset], sizeof value);
    processor.gregs[REG_EFL] &= ~kSingleStep;
    ::mprotect(registers.data(), registers.size(), PROT_NONE);
    if (!writes) return;
    if (const std::size_t half = (offset - isa::base_low_register(0)) / 4;
        half < written_bases.size()) {
      written_bases[half] = value;
      value = static_cast<std::uint32_t>(bases[half / 2] >> half % 2 * 32);
    }
    for (std::size_t lane = 0; offset == isa::kControlRegister && lane < lanes.size(); ++lane)
      core->write_memory(lane, 0, lanes[lane]);
    core->write_register(offset, value);
  }
};

TEST_F(Uio, PassesTheKnownAnswerTestOnASimulatedCore) {
  const auto card = open();
  static Bus bus;
  bus = {simulate(hardware), {mapping_at(0), kPage}};
  (*bus.core).reset();
  ::mprotect(bus.registers.data(), kPage, PROT_NONE);
  for (std::size_t lane = 0; lane < hardware.lanes; ++lane) {
    bus.lanes.emplace_back(mapping_at(kPage) + lane * kLaneBytes, kLaneBytes);
    bus.bases.push_back(bus.core->allocate(lane, kLaneBytes));
  }
  struct sigaction trap = {};
  struct sigaction old_fault = {};
  struct sigaction old_step = {};
  trap.sa_flags = SA_SIGINFO;
  trap.sa_sigaction = [](int signal, siginfo_t* fault, void* context) {
    mcontext_t& processor = static_cast<ucontext_t*>(context)->uc_mcontext;
    signal == SIGSEGV ? bus.before_access(fault->si_addr, processor) : bus.after_access(processor);
  };
  ::sigaction(SIGSEGV, &trap, &old_fault);
  ::sigaction(SIGTRAP, &trap, &old_step);
  EXPECT_NO_THROW(card::run_known_answer_test(hardware, card, {}));
  ::sigaction(SIGSEGV, &old_fault, nullptr);
  ::sigaction(SIGTRAP, &old_step, nullptr);
  EXPECT_EQ(bus.written_bases, (std::vector<std::uint32_t>{0x4000'0000, 8, 0x4008'0000, 8}));
  bus = {};
}

#endif

}  // namespace
}  // namespace dtrans::test

// The traps above are synchronous, so their handler may allocate. The library has no handlers.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __tsan_default_options() { return "report_signal_unsafe=0"; }
