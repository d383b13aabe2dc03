#include "devices/card/card.h"

#include <algorithm>
#include <bit>

#include "base/support/fail.h"
#include "base/support/utf8.h"
#include "fpga/backend/encoding.h"
#include "fpga/backend/sources.h"

namespace dtrans::card {
namespace {

constexpr std::uint32_t kFaulted = 1 << 4;
constexpr int kBankBit = 8;

std::uint32_t low_word(std::uint64_t value) { return static_cast<std::uint32_t>(value); }

}  // namespace

void require_core(Transport& transport, const backend::Hardware& hardware) {
  // The first version had no such register, and reads 0 there.
  if (const std::uint32_t version = std::max(transport.read_register(isa::kVersionRegister), 1U);
      version != isa::kVersion) {
    fail(ErrorKind::device,
         "the bitstream is from {} release of dtrans: its instruction set is version {}, and this "
         "release needs version {}; run `dtrans export` and build it again",
         version < isa::kVersion ? "an earlier" : "a later", version, isa::kVersion);
  }
  constexpr std::size_t kParameterRegisters = 16;
  const std::vector<backend::Parameter> parameters = backend::parameters_of(hardware);
  for (std::size_t index = 0; index < kParameterRegisters; ++index) {
    const backend::Parameter& wanted = parameters[index];
    const std::size_t found = transport.read_register(isa::parameter_register(index));
    if (found == wanted.value) continue;
    fail(ErrorKind::device, "the card's core was not built from hardware {}: its {} is {}, not {}",
         quote(hardware.name), wanted.key, found, wanted.value);
  }
  if (transport.read_register(isa::kSignatureRegister) != backend::signature(hardware))
    fail(ErrorKind::device,
         "the card's core has another instruction set or other units; export and build it "
         "again");
}

std::vector<RegisterWrite> setup(const Settings& settings, std::span<const std::uint64_t> bases) {
  std::vector<RegisterWrite> writes;
  for (std::size_t lane = 0; lane < bases.size(); ++lane) {
    writes.push_back({isa::base_low_register(lane), low_word(bases[lane])});
    writes.push_back({isa::base_high_register(lane), low_word(bases[lane] >> 32)});
  }
  for (std::size_t index = 0; const numerics::Norm& norm : settings.norms) {
    writes.push_back(
        {isa::inverse_width_register(index), std::bit_cast<std::uint32_t>(norm.inverse_width)});
    writes.push_back({isa::epsilon_register(index++), std::bit_cast<std::uint32_t>(norm.epsilon)});
  }
  writes.push_back({isa::kPatienceRegister, settings.patience});
  return writes;
}

// The core is stopped first, since it may still be using the memory that is replaced.
Card::Card(std::shared_ptr<Transport> transport, const backend::Hardware& hardware,
           Settings settings)
    : transport_(std::move(transport)),
      settings_(std::move(settings)),
      host_(hardware.host),
      rows_(hardware.tile_tokens) {
  (*transport_).reset();
  require_core(*transport_, hardware);
  for (std::size_t lane = 0; lane < hardware.lanes; ++lane)
    bases_.push_back(transport_->allocate(lane, settings_.lines * backend::kLineBytes));
  configure();
}

void Card::recover_from(const Error& error) {
  try {
    (*transport_).reset();
    configure();
  } catch (const Error& next) {
    failure_ = error.what();
    if (failure_ != next.what()) failure_ += fmt::format("; and then {}", next.what());
    throw Error(ErrorKind::device, failure_);
  }
}

void Card::configure() {
  for (const auto& [offset, value] : setup(settings_, bases_))
    transport_->write_register(offset, value);
  registers_.clear();
  for (std::size_t row = 0; row < rows_; ++row) update_register(isa::row_cache_register(row), 0);
}

void Card::read_memory(std::size_t lane, std::size_t line, std::span<std::uint8_t> bytes) {
  host_work_.add(host_.transfers(1, bytes.size()));
  transport_->read_memory(lane, line, bytes);
}

std::uint32_t Card::read_register(std::size_t offset) {
  host_work_.add(host_.register_accesses(1));
  return transport_->read_register(offset);
}

void Card::write_register(std::size_t offset, std::size_t value) {
  host_work_.add(host_.register_accesses(1));
  transport_->write_register(offset, low_word(value));
}

void Card::update_register(std::size_t offset, std::size_t value) {
  if (const auto held = registers_.find(offset); held != registers_.end() && held->second == value)
    return;
  write_register(offset, value);
  registers_[offset] = value;
}

void Card::keep(std::span<const isa::Instruction> program, std::size_t line) {
  Bytes encoded = backend::encode(program);
  transport_->write_memory(0, line, encoded);
  kept_[line] = std::move(encoded);
}

// Sends what the card lacks in one transfer, and returns the program's line.
std::size_t Card::upload(Launch& launch) {
  Bytes encoded = backend::encode(launch.program);
  const auto kept =
      std::ranges::find_if(kept_, [&](const auto& it) { return it.second == encoded; });
  const bool is_new = kept == kept_.end() && encoded != uploaded_;
  Bytes& bytes = launch.inputs;
  const std::size_t first_line = settings_.program_line - bytes.size() / backend::kLineBytes;
  if (is_new) {
    uploaded_.clear();
    bytes.insert(bytes.end(), encoded.begin(), encoded.end());
  }
  if (!bytes.empty()) {
    host_work_.add(host_.transfers(1, bytes.size()));
    transport_->write_memory(0, first_line, bytes);
  }
  if (is_new) uploaded_ = std::move(encoded);
  return kept != kept_.end() ? kept->first : settings_.program_line;
}

void Card::load(Launch& launch) {
  if (!failure_.empty()) fail(ErrorKind::device, "the card failed earlier: {}", failure_);
  length_ = launch.program.size();
  update_register(isa::kProgramRegister, upload(launch));
  update_register(isa::kLengthRegister, length_);
}

void Card::start(std::size_t bank) {
  write_register(isa::kControlRegister, kStart | bank << kBankBit);
  // Only the last poll counts: the rest overlap the core's time.
  host_work_.add(host_.register_accesses(1));
  retired_ = 0;
  moved_ = Clock::now();
}

// The core's own watchdog ends a program that stops moving. The deadline is for a core that has
// lost its clock, or its watchdog.
Card::State Card::poll() {
  const std::optional<double> deadline = transport_->deadline_seconds();
  // Read before the register, so that a host that was itself held up blames no card.
  const bool is_late = deadline && seconds_since(moved_) > *deadline;
  const std::uint32_t control = transport_->read_register(isa::kControlRegister);
  if ((control & kDone) != 0) return (control & kFaulted) != 0 ? State::faulted : State::done;
  if (!is_late) return State::running;
  const std::uint32_t before =
      std::exchange(retired_, transport_->read_register(isa::kRetiredRegister));
  if (retired_ == before) {
    fail(ErrorKind::device, "the card missed its deadline: instruction {} took over {} s", retired_,
         *deadline);
  }
  moved_ = Clock::now();
  return State::running;
}

std::string Card::describe_fault() {
  const auto fault = static_cast<isa::Fault>(read_register(isa::kFaultRegister));
  const std::size_t culprit = read_register(isa::kCulpritRegister);
  switch (fault) {
    case isa::Fault::none: break;
    case isa::Fault::illegal_instruction:
      return fmt::format("the core met an illegal instruction, number {} of {}", culprit, length_);
    case isa::Fault::read_error:
    case isa::Fault::write_error:
      return fmt::format("memory answered a {} of lane {} with an error",
                         fault == isa::Fault::read_error ? "read" : "write", culprit);
    case isa::Fault::link_timeout:
      return fmt::format(
          "the core waited {} cycles for another card, with {} of {} instructions done",
          settings_.patience, culprit, length_);
    case isa::Fault::hang:
      return fmt::format(
          "the core hung: nothing moved for {} cycles, with {} of {} instructions done",
          settings_.patience, culprit, length_);
    case isa::Fault::link_error: return "a frame from another card was damaged";
  }
  return fmt::format("the core reports an unknown fault, {}", static_cast<std::uint32_t>(fault));
}

}  // namespace dtrans::card
