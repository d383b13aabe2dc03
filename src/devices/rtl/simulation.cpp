#include "devices/rtl/simulation.h"

#include <algorithm>
#include <cmath>

#include "base/support/fail.h"
#include "base/support/file.h"
#include "devices/rtl/assertions.h"
#include "devices/rtl/build.h"
#include "fpga/backend/isa.h"

namespace dtrans::rtl {
namespace {

namespace fs = std::filesystem;

constexpr int kResetCycles = 16;
constexpr int kPauseCycles = 32;
constexpr std::uint64_t kControlPatience = 1 << 14;

// Verilator says nothing if it cannot write a waveform, so the output is opened first.
std::unique_ptr<Output> open_waveform(const fs::path& waveform) {
  return waveform.empty() ? nullptr : std::make_unique<Output>(waveform);
}

std::unique_ptr<Core> make_core(const backend::Hardware& hardware,
                                const std::vector<backend::SourceFile>& sources,
                                const SimulationOptions& options, const fs::path& waveform,
                                const Monitor& monitor) {
  // The time then goes into Verilator's runtime, which writes the waveform, and not into the core.
  const bool is_all_written = !waveform.empty() && options.waveform_cycles.first == 0 &&
                              options.waveform_cycles.end == CycleWindow().end;
  const fs::path library =
      build_simulator(sources,
                      {.waveform = !waveform.empty(),
                       .coverage = !options.coverage.empty(),
                       .is_brief = options.is_brief || is_all_written,
                       .uses_stand_ins = options.uses_stand_ins && options.sources.empty()},
                      monitor);
  const CoreOptions core{waveform.c_str(), options.coverage.c_str(),
                         static_cast<std::uint64_t>(std::llround(5e5 / hardware.clock_mhz))};
  return std::unique_ptr<Core>(
      reinterpret_cast<MakeCore>(load_function(library, kMakeCore))(&core));
}

// One channel of the control port, from the host's side.
struct Handshake {
  Pin* ours;
  const Pin* theirs;
  std::uint32_t stall = 0;
  bool is_done = false;

  // A valid stays up once it is raised; a ready may fall again.
  void offer(Stalls& stalls, bool is_valid) {
    const bool stays = is_valid && *ours != 0;
    *ours = static_cast<Pin>(!is_done && (stays || !stalls.holds(stall)));
    is_done = is_done || (*ours & *theirs) != 0;
  }
};

}  // namespace

Simulation::Simulation(const backend::Hardware& hardware, const SimulationOptions& options,
                       const Monitor& monitor)
    : waveform_(open_waveform(options.waveform)),
      unfinished_waveform_(waveform_ ? waveform_->scratch_file() : fs::path()),
      monitor_(monitor),
      sources_(options.sources.empty() ? backend::core_sources(hardware) : options.sources),
      core_(make_core(hardware, sources_, options, unfinished_waveform_, monitor)),
      pins_(core_->pins()),
      cycle_ns_(1e3 / hardware.clock_mhz),
      window_(options.waveform_cycles),
      stalls_(options.random_stalls),
      memory_(hardware.memory),
      control_checker_(pins_.lite) {
  if (options.traces) activity_.emplace();
  for (Pin* const pins : {pins_.ring.tx_ready, pins_.ring.rx_valid}) std::fill_n(pins, 2, 0);
  for (std::size_t index = 0; index < hardware.memory.channels; ++index)
    channels_.emplace_back(hardware.memory, index);
  for (std::size_t lane = 0; lane < hardware.lanes; ++lane) {
    ports_.emplace_back(pins_.memory, lane, hardware, channels_[hardware.channel_of(lane)],
                        stalls_);
    port_checkers_.emplace_back(pins_.memory, lane, hardware.beat_bytes);
  }
}

Simulation::~Simulation() {
  if (ring_) ring_->leave(*this);
  core_.reset();
  if (waveform_ && running_cycles_ < window_.first) {
    notify(monitor_,
           fmt::format("the core ran for only {} cycles, so the waveform from cycle {} on "
                       "is empty",
                       running_cycles_, window_.first));
  }
  try {
    if (waveform_) waveform_->commit_from(unfinished_waveform_);
  } catch (const std::exception& error) {
    notify(monitor_, error.what());
  }
}

void Simulation::tick() {
  ++cycles_;
  const bool dumps = running_cycles_ >= window_.first && running_cycles_ < window_.end;
  if (const char* const where = core_->tick(dumps))
    fail(ErrorKind::device, "an assertion in the core failed: {}",
         describe_assertion(sources_, where));
}

// Restarts the memory's clock. Otherwise its refreshes would make a program's cycles depend on how
// long the host took before it.
void Simulation::restart_memory() {
  if (!std::ranges::all_of(ports_, &MemoryPort::is_idle)) return;
  memory_origin_ = cycles_;
  for (std::size_t index = 0; index < channels_.size(); ++index)
    channels_[index] = {memory_, index};
}

std::vector<timing::UnitSpans> Simulation::unit_spans() const {
  return activity_ ? activity_->unit_spans() : std::vector<timing::UnitSpans>();
}

void Simulation::cycle() { ring_ ? ring_->cycle() : cycle_alone(); }

void Simulation::cycle_alone() {
  if (pins_.memory.ar.valid[0] != 0 && std::exchange(has_new_program_, false)) restart_memory();
  if (activity_) activity_->watch(pins_.probe);
  const double now_ns = static_cast<double>(cycles_ - memory_origin_) * cycle_ns_;
  for (const MemoryPort& port : ports_) port.prefetch();
  for (MemoryPort& port : ports_) port.exchange(now_ns);
  for (MemoryPortChecker& checker : port_checkers_) checker.check();
  control_checker_.check();
  const Pin is_running = *pins_.probe.running;
  tick();
  running_cycles_ += is_running;
}

void Simulation::release_control_port() const {
  const LitePins& lite = pins_.lite;
  for (Pin* const pin : {lite.aw_valid, lite.w_valid, lite.b_ready, lite.ar_valid, lite.r_ready})
    *pin = 0;
}

void Simulation::reset() {
  release_control_port();
  for (MemoryPort& port : ports_) port.reset();
  if (ring_) ring_->reset_links_of(*this);
  core_->set_assertions(false);
  *pins_.rst_n = 0;
  for (int i = 0; i < kResetCycles; ++i) tick();
  for (MemoryPortChecker& checker : port_checkers_) checker.check_in_reset();
  control_checker_.check_in_reset();
  *pins_.rst_n = 1;
  core_->set_assertions(true);
}

void Simulation::require_patience(std::uint64_t since) const {
  if (cycles_ - since > kControlPatience)
    fail(ErrorKind::device, "the core hung: its control port does not answer");
}

std::uint32_t Simulation::read_register(std::size_t offset) {
  const LitePins& lite = pins_.lite;
  *lite.ar_address = static_cast<std::uint16_t>(offset);
  Handshake address{lite.ar_valid, lite.ar_ready};
  Handshake data{lite.r_ready, lite.r_valid};
  std::uint32_t value = 0;
  for (const std::uint64_t start = cycles_; !data.is_done; cycle()) {
    require_patience(start);
    address.offer(stalls_, true);
    data.offer(stalls_, false);
    value = *lite.r_data;
  }
  release_control_port();
  return value;
}

void Simulation::write_register(std::size_t offset, std::uint32_t value) {
  has_new_program_ |= offset == isa::kControlRegister;
  const LitePins& lite = pins_.lite;
  *lite.aw_address = static_cast<std::uint16_t>(offset);
  *lite.w_data = value;
  Handshake address{lite.aw_valid, lite.aw_ready};
  Handshake data{lite.w_valid, lite.w_ready};
  Handshake response{lite.b_ready, lite.b_valid};
  for (const std::uint64_t start = cycles_; !response.is_done; cycle()) {
    require_patience(start);
    address.offer(stalls_, true);
    data.offer(stalls_, true);
    response.offer(stalls_, false);
  }
  release_control_port();
}

void Simulation::pause() {
  for (int i = 0; i < kPauseCycles; ++i) cycle();
}

std::uint64_t Simulation::allocate(std::size_t lane, std::size_t bytes) {
  return port(lane).allocate(bytes);
}

void Simulation::write_memory(std::size_t lane, std::size_t line,
                              std::span<const std::uint8_t> bytes) {
  port(lane).write(line * backend::kLineBytes, bytes);
}

void Simulation::read_memory(std::size_t lane, std::size_t line, std::span<std::uint8_t> bytes) {
  port(lane).read(line * backend::kLineBytes, bytes);
}

}  // namespace dtrans::rtl
