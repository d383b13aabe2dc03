#include "devices/card/card.h"

#include <bit>

#include "base/support/clock.h"
#include "base/support/fail.h"
#include "base/support/utf8.h"
#include "fpga/backend/encoding.h"
#include "fpga/backend/released_names.h"
#include "fpga/backend/sources.h"

namespace dtrans::card {
namespace {

constexpr std::uint32_t kStart = 1 << 0;
constexpr std::uint32_t kDone = 1 << 1;

std::uint32_t low_word(std::uint64_t value) { return static_cast<std::uint32_t>(value); }

void require_core(Transport& transport, const backend::Hardware& hardware) {
  for (std::size_t index = 0; const backend::Parameter& wanted : backend::parameters_of(hardware)) {
    const std::size_t found = transport.read_register(isa::parameter_register(index++));
    if (found == wanted.value) continue;
    fail(ErrorKind::device, "the card's core was not built from hardware {}: its {} is {}, not {}",
         quote(hardware.name), wanted.key, found, wanted.value);
  }
  if (transport.read_register(isa::kSignatureRegister) != backend::signature(hardware))
    fail(ErrorKind::device,
         "the card's core has another instruction set; export and build it again");
}

}  // namespace

// The core is stopped first, since it may still be using the memory that is replaced.
Card::Card(std::shared_ptr<Transport> transport, const backend::Hardware& hardware,
           const Settings& settings)
    : transport_(std::move(transport)), settings_(settings), host_(hardware.host) {
  (*transport_).reset();
  require_core(*transport_, hardware);
  for (std::size_t lane = 0; lane < hardware.lanes; ++lane)
    bases_.push_back(transport_->allocate(lane, settings.lines * backend::kLineBytes));
  configure();
}

void Card::recover_from(const Error& error) {
  try {
    (*transport_).reset();
    configure();
  } catch (const Error& next) {
    failure_ = fmt::format("{}; and then {}", error.what(), next.what());
    throw Error(ErrorKind::device, failure_);
  }
}

void Card::configure() {
  Transport& to = *transport_;
  for (std::size_t lane = 0; lane < bases_.size(); ++lane) {
    to.write_register(isa::base_low_register(lane), low_word(bases_[lane]));
    to.write_register(isa::base_high_register(lane), low_word(bases_[lane] >> 32));
  }
  to.write_register(isa::kProgramRegister, low_word(settings_.program_line));
  to.write_register(isa::kInverseWidthRegister,
                    std::bit_cast<std::uint32_t>(settings_.norm.inverse_width));
  to.write_register(isa::kEpsilonRegister, std::bit_cast<std::uint32_t>(settings_.norm.epsilon));
  to.write_register(isa::kPatienceRegister, settings_.patience);
}

void Card::write_memory(std::size_t lane, std::size_t line, std::span<const std::uint8_t> bytes) {
  host_work_.add(host_.transfers(1, bytes.size()));
  transport_->write_memory(lane, line, bytes);
}

void Card::read_memory(std::size_t lane, std::size_t line, std::span<std::uint8_t> bytes) {
  host_work_.add(host_.transfers(1, bytes.size()));
  transport_->read_memory(lane, line, bytes);
}

std::uint32_t Card::read_register(std::size_t offset) {
  host_work_.add(host_.register_accesses(1));
  return transport_->read_register(offset);
}

void Card::write_register(std::size_t offset, std::uint32_t value) {
  host_work_.add(host_.register_accesses(1));
  transport_->write_register(offset, value);
}

void Card::set_row(std::size_t row, std::size_t position, std::size_t cache_lines) {
  write_register(isa::row_position_register(row), low_word(position));
  write_register(isa::row_cache_register(row), low_word(cache_lines));
}

Cycles Card::run(std::span<const isa::Instruction> program, const Monitor& monitor) {
  if (!failure_.empty()) fail(ErrorKind::device, "the card failed earlier: {}", failure_);

  // Every step of a generation is the same program: only the rows change.
  if (std::vector<std::uint8_t> encoded = backend::encode(program); encoded != uploaded_) {
    uploaded_.clear();
    write_memory(0, settings_.program_line, encoded);
    uploaded_ = std::move(encoded);
  }
  try {
    write_register(isa::kLengthRegister, low_word(program.size()));
    write_register(isa::kControlRegister, kStart);
    wait_until_done(monitor);
    throw_if_faulted(program);
  } catch (const Error& error) {
    recover_from(error);
    throw;
  }
  return read_counters();
}

// The core's own watchdog ends a program that stops moving. The deadline is for a core that has
// lost its clock, or its watchdog.
void Card::wait_until_done(const Monitor& monitor) {
  const std::optional<double> deadline = transport_->deadline_seconds();
  host_work_.add(host_.register_accesses(1));  // The other looks overlap the core's own time.
  std::uint32_t retired = 0;
  for (Clock::time_point moved = Clock::now();;) {
    // Read before the register, so that a host that was itself held up blames no card.
    const bool is_late = deadline && seconds_since(moved) > *deadline;
    if ((transport_->read_register(isa::kControlRegister) & kDone) != 0) return;
    if (is_late) {
      const std::uint32_t before = retired;
      retired = transport_->read_register(isa::kRetiredRegister);
      if (retired == before) {
        fail(ErrorKind::device, "the card missed its deadline: instruction {} took over {} s",
             retired, *deadline);
      }
      moved = Clock::now();
    }
    throw_if_cancelled(monitor);
    transport_->pause();
  }
}

void Card::throw_if_faulted(std::span<const isa::Instruction> program) {
  const auto fault = static_cast<isa::Fault>(read_register(isa::kFaultRegister));
  const std::size_t culprit = read_register(isa::kCulpritRegister);
  switch (fault) {
    case isa::Fault::none: return;
    case isa::Fault::illegal_instruction:
      fail(ErrorKind::device, "the core met an illegal instruction, number {} of {}", culprit,
           program.size());
    case isa::Fault::read_error:
    case isa::Fault::write_error:
      fail(ErrorKind::device, "memory answered a {} of lane {} with an error",
           fault == isa::Fault::read_error ? "read" : "write", culprit);
    case isa::Fault::hang:
      fail(ErrorKind::device,
           "the core hung: nothing moved for {} cycles, with {} of {} instructions done",
           settings_.patience, culprit, program.size());
  }
  fail(ErrorKind::device, "the core reports an unknown fault, {}",
       static_cast<std::uint32_t>(fault));
}

Cycles Card::read_counters() {
  Cycles cycles;
  cycles.total = read_register(isa::kCyclesRegister);
  for (std::size_t cause = 0; cause < isa::kCauseNames.size(); ++cause) {
    const std::string name = backend::with_released_names(isa::kCauseNames[cause]);
    cycles.array[name] = read_register(isa::array_cycles_register(cause));
    cycles.memory[name] = read_register(isa::memory_cycles_register(cause));
  }
  return cycles;
}

}  // namespace dtrans::card
