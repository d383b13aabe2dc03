#include "devices/cuda/resources.h"

#include "base/support/counting.h"
#include "base/support/fail.h"
#include "devices/cuda/work.h"

namespace dtrans::cuda {
namespace {

constexpr int kTuring = 75;

int count_gpus() {
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "be found");
  if (driver == 0)
    fail(ErrorKind::device,
         "--device cuda needs an NVIDIA driver, and libcuda.so.1 is not installed");
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  if (error == cudaErrorInsufficientDriver) {
    fail(
        ErrorKind::device,
        "the NVIDIA driver supports CUDA {}.{}, but dtrans was built with {}.{}; update the driver",
        driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
  }
  if (error == cudaErrorNoDevice)
    fail(ErrorKind::device,
         "the NVIDIA driver finds no GPU; see nvidia-smi and CUDA_VISIBLE_DEVICES");
  check(error, "be found");
  return count;
}

}  // namespace

void check(cudaError_t error, std::string_view what) {
  if (error == cudaSuccess) return;
  fail(error == cudaErrorMemoryAllocation ? ErrorKind::limit : ErrorKind::device,
       "the GPU could not {}: {} ({})", what, cudaGetErrorString(error), cudaGetErrorName(error));
}

Gpu::Gpu(std::size_t asked) {
  if (const int count = count_gpus(); asked >= static_cast<std::size_t>(count)) {
    fail(ErrorKind::invalid_argument, "there is no GPU {}: this machine has {}, counted from 0",
         asked, count);
  }
  index = static_cast<int>(asked);
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, index), "describe itself");
  name = properties.name;
  if (properties.major * 10 + properties.minor < kTuring) {
    fail(ErrorKind::unsupported,
         "the {} has compute capability {}.{}; dtrans needs 7.5 (Turing) or later", name,
         properties.major, properties.minor);
  }
  multiprocessors = properties.multiProcessorCount;
  make_current();
  check(kernels_can_overlap(overlaps_kernels), "load the kernels");
}

void Gpu::make_current() const { check(cudaSetDevice(index), "be opened"); }

void Gpu::require_memory(std::size_t weights, std::size_t cache, std::size_t activations) const {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "report its memory");
  if (weights + cache + activations <= free) return;
  const auto mib = [](std::size_t bytes) { return divide_up(bytes, 1 << 20); };
  fail(ErrorKind::limit,
       "the model does not fit the {}: it needs {} MiB for weights, {} for the KV cache and {} for "
       "activations, "
       "but {} of {} are free. A narrower --dtype or a shorter --context needs less.",
       name, mib(weights), mib(cache), mib(activations), free >> 20, total >> 20);
}

Owned<void*, cudaFree> allocate_on_device(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes), fmt::format("set aside {} bytes", bytes));
  return Owned<void*, cudaFree>(memory);
}

Owned<void*, cudaFreeHost> allocate_pinned(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, bytes), fmt::format("pin {} bytes of the host's memory", bytes));
  return Owned<void*, cudaFreeHost>(memory);
}

Stream::Stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "make a stream");
  stream_.reset(stream);
}

Stream::~Stream() { static_cast<void>(cudaStreamSynchronize(get())); }

Event::Event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "make an event");
  event_.reset(event);
}

void Event::record(const Stream& stream) const {
  check(cudaEventRecord(event_.get(), stream.get()), "record an event");
}

void Event::wait() const { check(cudaEventSynchronize(event_.get()), "finish its work"); }

Graph::Graph(const Stream& stream, const std::function<void()>& queue) {
  check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeThreadLocal), "record a step");
  std::exception_ptr thrown;
  try {
    queue();
  } catch (...) {
    thrown = std::current_exception();  // The stream must leave capture whatever happens.
  }
  cudaGraph_t recorded = nullptr;
  const cudaError_t ended = cudaStreamEndCapture(stream.get(), &recorded);
  const Owned<cudaGraph_t, cudaGraphDestroy> owned(recorded);
  if (thrown) std::rethrow_exception(thrown);
  check(ended, "record a step");

  cudaGraphExec_t graph = nullptr;
  check(cudaGraphInstantiateWithFlags(&graph, recorded, 0), "make a graph");
  graph_.reset(graph);
}

void Graph::launch(const Stream& stream) const {
  check(cudaGraphLaunch(graph_.get(), stream.get()), "start a step");
}

}  // namespace dtrans::cuda
