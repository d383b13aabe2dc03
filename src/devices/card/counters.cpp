#include "devices/card/counters.h"

#include "fpga/backend/released_names.h"

namespace dtrans::card {
namespace {

constexpr std::size_t kBankCounters = 16;
constexpr std::uint64_t kLowerBits = 0xFFFF'FFFF;
constexpr std::uint64_t kAllBits = 0xFFFF'FFFF'FFFF;

}  // namespace

Counters::Counters(Card& card) : card_(card) { take(); }

std::uint64_t Counters::advance(std::size_t offset, bool reads_upper_bits) {
  std::uint64_t now = card_.read_register(offset);
  if (reads_upper_bits) now |= std::uint64_t{card_.read_register(offset + 4)} << 32;
  const std::uint64_t gain = (now - last_[offset]) & (reads_upper_bits ? kAllBits : kLowerBits);
  last_[offset] += gain;
  return gain;
}

// No cause gains more than the total does, so the lower bits are nearly always enough.
std::array<Cycles, 2> Counters::take() {
  const bool is_first = last_.empty();
  const bool is_long = advance(isa::kCyclesRegister, true) > kLowerBits || is_first;
  std::array<Cycles, 2> banks;
  for (std::size_t bank = 0; bank < banks.size(); ++bank) {
    Cycles& cycles = banks.at(bank);
    for (std::size_t cause = 0; cause < isa::kCauseNames.size(); ++cause) {
      const std::string name = backend::with_released_names(isa::kCauseNames.at(cause));
      const std::size_t index = bank * kBankCounters + cause;
      cycles.total += cycles.array[name] = advance(isa::array_cycles_register(index), is_long);
      cycles.memory[name] = advance(isa::memory_cycles_register(index), is_long);
    }
  }
  return banks;
}

}  // namespace dtrans::card
