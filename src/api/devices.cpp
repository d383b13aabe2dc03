#include "api/devices.h"

#include "devices/card/card_device.h"
#include "devices/cuda/cuda_device.h"
#include "devices/rtl/simulation.h"
#include "support/thread_pool.h"

namespace dtrans {

cpu::Options cpu_options(const SessionOptions& options) {
  const Kernels kernels = cpu::choose_kernels(options.kernels);
  if (kernels == Kernels::reference) return {kernels, 1};
  return {kernels, options.threads == 0 ? usable_cores() : options.threads};
}

std::unique_ptr<runtime::Device> open_device(const compiler::Program& program,
                                             const SessionOptions& options, const Room& room) {
  if (options.device == Device::cpu) {
    cpu::Options chosen = cpu_options(options);
    chosen.slots = room.slots;
    return cpu::make_device(program, chosen);
  }
  if (options.device == Device::cuda)
    return cuda::make_device(program, {options.device_index, room.slots, options.threads},
                             options.monitor);

  const AcceleratorOptions& asked = options.accelerator;
  const backend::Hardware hardware = backend::load_hardware(asked.hardware);
  backend::MemoryMap map =
      backend::map_memory(program, hardware, {.slots = room.slots, .traces = room.traces});
  require_memory(program.data_bytes + map.program * backend::kLineBytes * hardware.lanes,
                 "the model and the simulated card's memory");
  auto simulation = std::make_shared<rtl::Simulation>(
      hardware,
      rtl::SimulationOptions{.waveform = asked.waveform, .random_stalls = asked.random_stalls},
      options.monitor);
  return card::make_device(program, {hardware, std::move(map), asked.without},
                           std::move(simulation), options.monitor);
}

}  // namespace dtrans
