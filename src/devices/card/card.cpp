#include "devices/card/card.h"

#include <bit>

#include "backend/encoding.h"
#include "backend/sources.h"
#include "support/fail.h"
#include "support/utf8.h"

namespace dtrans::card {
namespace {

constexpr std::uint32_t kStart = 1 << 0;
constexpr std::uint32_t kDone = 1 << 1;

std::uint32_t low_word(std::uint64_t value) { return static_cast<std::uint32_t>(value); }

}  // namespace

Card::Card(std::shared_ptr<Transport> transport, const backend::Hardware& hardware,
           const Settings& settings)
    : transport_(std::move(transport)), settings_(settings) {
  for (std::size_t lane = 0; lane < hardware.lanes; ++lane)
    bases_.push_back(transport_->allocate(lane, settings.lines * backend::kLineBytes));
  reset();
  if (transport_->read_register(isa::kSignatureRegister) != backend::signature(hardware)) {
    fail(ErrorKind::device, "the card's core was not built from hardware {} by this dtrans",
         quote(hardware.name));
  }
}

void Card::reset() {
  Transport& to = *transport_;
  to.reset();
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

void Card::set_row(std::size_t row, std::size_t position, std::size_t cache_lines) {
  transport_->write_register(isa::row_position_register(row), low_word(position));
  transport_->write_register(isa::row_cache_register(row), low_word(cache_lines));
}

Cycles Card::run(std::span<const isa::Instruction> program, const Monitor& monitor) {
  // Every step of a generation is the same program: only the rows change.
  if (std::vector<std::uint8_t> encoded = backend::encode(program); encoded != uploaded_) {
    uploaded_.clear();
    transport_->write_memory(0, settings_.program_line, encoded);
    uploaded_ = std::move(encoded);
  }
  try {
    transport_->write_register(isa::kLengthRegister, low_word(program.size()));
    transport_->write_register(isa::kControlRegister, kStart);
    wait_until_done(monitor);
    throw_if_faulted(program);
  } catch (const Error&) {
    reset();
    throw;
  }
  return read_counters();
}

// The core's own watchdog ends a program that stops moving.
void Card::wait_until_done(const Monitor& monitor) {
  while ((transport_->read_register(isa::kControlRegister) & kDone) == 0) {
    throw_if_cancelled(monitor);
    transport_->pause();
  }
}

void Card::throw_if_faulted(std::span<const isa::Instruction> program) {
  const auto fault = static_cast<isa::Fault>(transport_->read_register(isa::kFaultRegister));
  const std::size_t culprit = transport_->read_register(isa::kCulpritRegister);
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
  cycles.total = transport_->read_register(isa::kCyclesRegister);
  for (std::size_t cause = 0; cause < isa::kCauseNames.size(); ++cause) {
    const std::string name(isa::kCauseNames[cause]);
    cycles.array[name] = transport_->read_register(isa::array_cycles_register(cause));
    cycles.memory[name] = transport_->read_register(isa::memory_cycles_register(cause));
  }
  return cycles;
}

}  // namespace dtrans::card
