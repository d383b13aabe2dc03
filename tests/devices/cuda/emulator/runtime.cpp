// The CUDA runtime's calls. A stream does its work as late as it may, so a missing wait gives wrong
// results. Only kernels may touch the GPU's memory, and they may touch no pinned memory.
#include <cuda_runtime.h>
#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "devices/cuda/emulator/emulator.h"

using dtrans::emulator::counts;
using dtrans::emulator::settings;

struct EmulatedGraph {
  std::vector<std::function<void()>> work;
};

struct EmulatedStream {
  std::deque<std::function<void()>> work;
  std::size_t done = 0;
  std::size_t copies_in_flight = 0;
  std::optional<EmulatedGraph> capture;
};

struct EmulatedEvent {
  EmulatedStream* stream = nullptr;
  std::size_t place = 0;
};

namespace {

using Allocations = std::map<const char*, std::size_t>;
Allocations on_device;
Allocations pinned;
Allocations written_by_kernels;  // Known only if `settings.checks_waits`.

void set_access(const Allocations& allocations, bool is_allowed) {
  for (const auto& [start, bytes] : allocations)
    (is_allowed ? __asan_unpoison_memory_region : __asan_poison_memory_region)(start, bytes);
}

bool holds(const Allocations& allocations, const void* address, std::size_t bytes) {
  const auto* const start = static_cast<const char*>(address);
  auto found = allocations.upper_bound(start);
  if (found == allocations.begin()) return false;
  --found;
  return start + bytes <= found->first + found->second;
}

void run_until(EmulatedStream& stream, std::size_t place) {
  set_access(on_device, true);
  for (; stream.done < place; ++stream.done) {
    stream.work.front()();
    stream.work.pop_front();
  }
  set_access(on_device, false);
}

// Until it has waited for earlier kernels, a thread block may touch nothing that a kernel writes.
void run_checking_waits(const cudaLaunchConfig_t& config, const std::function<void()>& thread) {
  std::map<const char*, std::string> before;
  for (const auto& [start, bytes] : on_device) before[start].assign(start, bytes);
  dtrans::emulator::run_grid(config.gridDim, config.blockDim, thread,
                             [](bool is_waiting) { set_access(written_by_kernels, !is_waiting); });
  for (const auto& [start, bytes] : on_device) {
    if (before[start] != std::string_view(start, bytes)) written_by_kernels[start] = bytes;
  }
}

template <class Call>
cudaError_t unless_failing(const Call& call) {
  if (++counts.calls == settings.failing_call) return cudaErrorUnknown;
  call();
  return cudaSuccess;
}

cudaError_t queue(EmulatedStream& stream, std::function<void()> work) {
  return unless_failing([&] {
    stream.capture ? stream.capture->work.push_back(std::move(work))
                   : stream.work.push_back(std::move(work));
  });
}

template <class Object>
cudaError_t create(Object** made, Object value = {}) {
  return unless_failing([&] {
    *made = new Object(std::move(value));
    ++counts.live_objects;
  });
}

template <class Object>
cudaError_t destroy(Object* object) {
  delete object;
  --counts.live_objects;
  return cudaSuccess;
}

std::size_t free_bytes() {
  std::size_t free = settings.memory;
  for (const auto& [start, bytes] : on_device) free -= bytes;
  return free;
}

// New memory holds NaNs.
cudaError_t allocate(Allocations& allocations, void** memory, std::size_t bytes) {
  return unless_failing([&] {
    if (posix_memalign(memory, 256, bytes) != 0) std::abort();
    allocations[static_cast<char*>(std::memset(*memory, 0xFF, bytes))] = bytes;
    set_access(on_device, false);
    ++counts.live_objects;
  });
}

cudaError_t release(Allocations& allocations, void* memory) {
  if (allocations.erase(static_cast<char*>(memory)) == 0) std::abort();
  written_by_kernels.erase(static_cast<char*>(memory));
  std::free(memory);
  --counts.live_objects;
  return cudaSuccess;
}

}  // namespace

void dtrans::emulator::watch_prefetch(const void* start, int bytes) {
  if (!holds(on_device, start, bytes) ||
      (reinterpret_cast<std::uintptr_t>(start) | bytes) % 16 != 0)
    counts.hazard = "a prefetch that is misaligned or out of bounds";
}

const char* cudaGetErrorName(cudaError_t error) {
  return error == cudaErrorUnknown ? "planted" : "misuse";
}
const char* cudaGetErrorString(cudaError_t /*error*/) { return "the emulator refused"; }

cudaError_t cudaDriverGetVersion(int* version) {
  return unless_failing([&] { *version = settings.driver; });
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (settings.driver < CUDART_VERSION) return cudaErrorInsufficientDriver;
  if (settings.gpus == 0) return cudaErrorNoDevice;
  return unless_failing([&] { *count = settings.gpus; });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  return unless_failing([&] {
    *properties = {"emulated GPU", settings.capability / 10, settings.capability % 10,
                   settings.multiprocessors};
  });
}

cudaError_t cudaSetDevice(int device) {
  return device < settings.gpus ? unless_failing([] {}) : cudaErrorInvalidValue;
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return unless_failing([&] {
    *free = free_bytes();
    *total = settings.memory;
  });
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  return bytes <= free_bytes() ? allocate(on_device, memory, bytes) : cudaErrorMemoryAllocation;
}
cudaError_t cudaMallocHost(void** memory, std::size_t bytes) {
  return allocate(pinned, memory, bytes);
}
cudaError_t cudaFree(void* memory) { return release(on_device, memory); }
cudaError_t cudaFreeHost(void* memory) { return release(pinned, memory); }

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (!holds(kind == cudaMemcpyDeviceToHost ? pinned : on_device, to, bytes) ||
      !holds(kind == cudaMemcpyHostToDevice ? pinned : on_device, from, bytes))
    return cudaErrorInvalidValue;
  if (stream->capture) return queue(*stream, [=] { std::memcpy(to, from, bytes); });
  counts.most_copies_in_flight = std::max(counts.most_copies_in_flight, ++stream->copies_in_flight);
  return queue(*stream, [=] {
    std::memcpy(to, from, bytes);
    --stream->copies_in_flight;
  });
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t stream) {
  if (!holds(on_device, to, bytes)) return cudaErrorInvalidValue;
  return queue(*stream, [=] { std::memset(to, value, bytes); });
}

cudaError_t describe_kernels(cudaFuncAttributes* attributes) {
  return unless_failing([&] { *attributes = {settings.capability}; });
}

cudaError_t queue_kernel(const cudaLaunchConfig_t& config, std::function<void()> thread) {
  auto [grid, block, stream, overlap, overlaps] = config;
  if (overlaps > 0 && settings.capability < 90) return cudaErrorInvalidValue;
  if (grid.x * grid.y * block.x == 0 || grid.y > 65535 ||
      block.x > dtrans::emulator::kMostThreads || block.x % dtrans::emulator::kWarp != 0)
    return cudaErrorInvalidConfiguration;
  ++counts.kernels_queued;
  return queue(*stream, [config, thread = std::move(thread)] {
    set_access(pinned, false);
    if (settings.checks_waits) {
      run_checking_waits(config, thread);
    } else {
      dtrans::emulator::run_grid(config.gridDim, config.blockDim, thread);
    }
    set_access(pinned, true);
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return create(stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  run_until(*stream, stream->done + stream->work.size());
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) { return destroy(stream); }

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  if (stream->capture) return cudaErrorStreamCaptureUnsupported;
  return unless_failing([&] { stream->capture.emplace(); });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  std::optional<EmulatedGraph> captured = std::exchange(stream->capture, std::nullopt);
  return captured ? create(graph, *std::move(captured)) : cudaErrorInvalidValue;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return create(event);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  if (stream->capture) return cudaErrorStreamCaptureUnsupported;
  return unless_failing([&] { *event = {stream, stream->done + stream->work.size()}; });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return unless_failing([&] {
    if (event->stream != nullptr) run_until(*event->stream, event->place);
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy(event); }

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* made, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  return create(made, *graph);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  ++counts.graphs_launched;
  return queue(*stream, [all = graph->work] {
    for (const auto& work : all) work();
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy(graph); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) { return destroy(graph); }
