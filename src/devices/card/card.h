// The core's registers: starts programs, waits for them, and turns faults into errors.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "base/numerics/norm.h"
#include "base/support/clock.h"
#include "dtrans/accelerator.h"
#include "dtrans/error.h"
#include "dtrans/transport.h"
#include "fpga/backend/hardware.h"
#include "fpga/backend/isa.h"

namespace dtrans::card {

// Bits of the `control` register.
inline constexpr std::uint32_t kStart = 1 << 0;
inline constexpr std::uint32_t kDone = 1 << 1;

struct Settings {
  std::size_t lines = 0;  ///< Lines of memory in each lane.
  std::size_t program_line = 0;
  std::vector<numerics::Norm> norms = {};
  std::uint32_t patience = 1 << 20;
};

/// Throws unless the core was built from `hardware`, by this release.
void require_core(Transport& transport, const backend::Hardware& hardware);

struct RegisterWrite {
  std::size_t offset;
  std::uint32_t value;
};

/// What a core needs after each reset, given its lanes' base addresses.
std::vector<RegisterWrite> setup(const Settings& settings, std::span<const std::uint64_t> bases);

struct Launch {
  std::span<const isa::Instruction> program;
  std::vector<std::uint8_t> inputs = {};  ///< The lines just before `Settings::program_line`.
  std::size_t bank = 0;                   ///< Which bank of the cycle counters counts it.
};

class Card {
 public:
  /// Resets the core, and throws as `require_core` does.
  Card(std::shared_ptr<Transport> transport, const backend::Hardware& hardware, Settings settings);

  [[nodiscard]] Transport& transport() const { return *transport_; }

  // A request's accesses go through these, which count the host's work.
  void read_memory(std::size_t lane, std::size_t line, std::span<std::uint8_t> bytes);
  std::uint32_t read_register(std::size_t offset);
  void write_register(std::size_t offset, std::size_t value);
  /// Writes only a value that the register does not hold already.
  void update_register(std::size_t offset, std::size_t value);
  /// The host's work since the last call.
  HostWork take_host_work() { return std::exchange(host_work_, {}); }

  /// Leaves a program at `line` for good, so that to run it takes no transfer.
  void keep(std::span<const isa::Instruction> program, std::size_t line);

  // The steps of Ring::run.
  void load(Launch& launch);
  void start(std::size_t bank);
  enum class State { running, done, faulted };
  /// Looks once. Throws if the card has missed its deadline.
  State poll();
  /// In words, for a card that has faulted.
  std::string describe_fault();
  void recover_from(const Error& error);

 private:
  using Bytes = std::vector<std::uint8_t>;

  void configure();
  std::size_t upload(Launch& launch);

  std::shared_ptr<Transport> transport_;
  Settings settings_;
  backend::Host host_;
  std::size_t rows_;
  HostWork host_work_;
  std::vector<std::uint64_t> bases_;
  std::map<std::size_t, std::size_t> registers_;  // What `update_register` has written.
  std::map<std::size_t, Bytes> kept_;             // Programs, by their lines.
  Bytes uploaded_;
  std::size_t length_ = 0;     // The running program's length.
  std::uint32_t retired_ = 0;  // Its instructions that were done at the last look.
  Clock::time_point moved_;    // When that count last moved.
  std::string failure_;        // A failure that no reset could mend.
};

}  // namespace dtrans::card
