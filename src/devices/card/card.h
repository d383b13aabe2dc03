// The core's registers: starts programs, waits for them, and turns faults into errors.
#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "base/numerics/norm.h"
#include "devices/card/transport.h"
#include "dtrans/accelerator.h"
#include "dtrans/error.h"
#include "fpga/backend/hardware.h"
#include "fpga/backend/isa.h"

namespace dtrans::card {

struct Settings {
  std::size_t lines = 0;  ///< Of memory, in each lane.
  std::size_t program_line = 0;
  numerics::Norm norm = {};
  std::uint32_t patience = 1 << 20;
};

class Card {
 public:
  /// Throws unless the core was built from `hardware`.
  Card(std::shared_ptr<Transport> transport, const backend::Hardware& hardware,
       const Settings& settings);

  [[nodiscard]] Transport& transport() const { return *transport_; }

  // What passes do goes through these, which count it.
  void write_memory(std::size_t lane, std::size_t line, std::span<const std::uint8_t> bytes);
  void read_memory(std::size_t lane, std::size_t line, std::span<std::uint8_t> bytes);
  /// Since the last call.
  HostWork take_host_work() { return std::exchange(host_work_, {}); }

  void set_row(std::size_t row, std::size_t position, std::size_t cache_lines);

  /// After a fault, or when cancelled, it resets the core and throws; the card then works again,
  /// unless the reset failed too. Rows must be set anew.
  Cycles run(std::span<const isa::Instruction> program, const Monitor& monitor = {});

 private:
  std::uint32_t read_register(std::size_t offset);
  void write_register(std::size_t offset, std::uint32_t value);
  void configure();
  void recover_from(const Error& error);
  void wait_until_done(const Monitor& monitor);
  void throw_if_faulted(std::span<const isa::Instruction> program);
  Cycles read_counters();

  std::shared_ptr<Transport> transport_;
  Settings settings_;
  backend::Host host_;
  HostWork host_work_;
  std::vector<std::uint64_t> bases_;
  std::vector<std::uint8_t> uploaded_;
  std::string failure_;  // That no reset could mend.
};

}  // namespace dtrans::card
