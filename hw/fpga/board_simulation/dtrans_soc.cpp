// Compiled with Verilator's output into the library that `dtrans simulate` loads.
#include <array>
#include <cstring>
#include <string>

#include "Vdtrans_soc.h"
#include "board.h"
#include "verilated.h"
#include "verilated_syms.h"

namespace {
thread_local std::string failure;
}

// Verilator's own would end the process.
void vl_stop(const char* filename, int linenum, const char* /*hier*/) {
  if (failure.empty()) failure = std::string(filename) + ":" + std::to_string(linenum);
}

namespace dtrans::board {
namespace {

// An ECP5 starts with every register and block RAM at zero, as Verilator does by default.
class Context : public VerilatedContext {
 public:
  Context() {
    threads(1);  // Else it starts an idle thread for every core.
    assertOn(false);
    ::Verilated::threadContextp(this);
  }
};

class Soc final : public Verilated {
 public:
  Soc() : top_(&context_) {
    constexpr int kResetCycles = 32;
    top_.rst = 1;
    for (int i = 0; i < kResetCycles; ++i) cycle({});
    top_.rst = 0;
    top_.serial_source_ready = 1;
    context_.assertOn(true);
  }

  Outputs cycle(const Inputs& inputs) override {
    ::Verilated::threadContextp(&context_);
    top_.eth_sink_valid = static_cast<CData>(inputs.ethernet.has_value());
    top_.eth_sink_data = inputs.ethernet.value_or(0);
    top_.tick = static_cast<CData>(inputs.tick);
    for (const CData level : {0, 1}) {
      top_.clk = level;
      top_.eval();
    }
    return {top_.eth_source_valid != 0 ? Byte(top_.eth_source_data) : Byte(),
            top_.serial_source_valid != 0 ? Byte(top_.serial_source_data) : Byte(),
            top_.busy != 0 || top_.dram_started == 0, failure.empty() ? nullptr : failure.c_str()};
  }

  // LiteDRAM's addresses are a row, a bank and a column, and 16 bits of DDR3 have eight banks and
  // rows of 2 KiB. Its model takes bursts to be half as long, and so uses only every other word.
  void write_dram(std::uint64_t address, const std::uint8_t* bytes, std::size_t count) override {
    constexpr std::size_t kWordBytes = 16;
    constexpr std::size_t kRowWords = 128;
    std::array<std::uint8_t*, 8> banks{};
    const VerilatedScope* const soc = context_.scopeFind("TOP.dtrans_soc");
    for (std::size_t bank = 0; bank < banks.size(); ++bank) {
      const std::string name = "dram_bank_" + std::to_string(bank);
      banks.at(bank) = static_cast<std::uint8_t*>(soc->varFind(name.c_str())->datap());
    }
    for (std::size_t done = 0; done < count; done += kWordBytes) {
      const std::size_t word = (address + done) / kWordBytes;
      const std::size_t row = word / kRowWords / banks.size();
      std::uint8_t* const bank = banks.at(word / kRowWords % banks.size());
      std::memcpy(bank + 2 * (row * kRowWords + word % kRowWords) * kWordBytes, bytes + done,
                  kWordBytes);
    }
  }

 private:
  Context context_;
  Vdtrans_soc top_;
};

}  // namespace
}  // namespace dtrans::board

extern "C" __attribute__((visibility("default"))) dtrans::board::Verilated* dtrans_make_board() {
  return new dtrans::board::Soc();
}
