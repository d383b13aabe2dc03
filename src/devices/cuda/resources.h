// The CUDA runtime's objects, owned, and its errors as ours.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace dtrans::cuda {

/// Throws, saying that the GPU could not do `what`.
void check(cudaError_t error, std::string_view what);

struct Gpu {
  /// Makes it this thread's current one. Throws, saying what is missing, if it cannot be used.
  explicit Gpu(std::size_t asked);

  void make_current() const;
  /// Throws if it has less than that free.
  void require_memory(std::size_t weights, std::size_t cache, std::size_t activations) const;

  int index = 0;
  std::string name;
  int multiprocessors = 0;
  bool overlaps_kernels = false;
};

// A destructor cannot throw. Any error there is an earlier call's, which has reported it.
template <class Handle, cudaError_t (*kRelease)(Handle)>
struct Release {
  void operator()(Handle handle) const { static_cast<void>(kRelease(handle)); }
};
template <class Handle, cudaError_t (*kRelease)(Handle)>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release<Handle, kRelease>>;

Owned<void*, cudaFree> allocate_on_device(std::size_t bytes);
Owned<void*, cudaFreeHost> allocate_pinned(std::size_t bytes);

template <class T, auto kAllocate>
class Buffer {
 public:
  explicit Buffer(std::size_t count)
      : memory_(kAllocate(std::max<std::size_t>(count, 1) * sizeof(T))) {}
  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }

 private:
  decltype(kAllocate(0)) memory_;
};
template <class T>
using DeviceBuffer = Buffer<T, allocate_on_device>;
template <class T>
using PinnedBuffer = Buffer<T, allocate_pinned>;

/// Declare it after the buffers that it uses: it drains before it goes.
class Stream {
 public:
  Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  [[nodiscard]] cudaStream_t get() const { return stream_.get(); }

  template <class T>
  void upload(T* device, const T* pinned, std::size_t count) const {
    check(cudaMemcpyAsync(device, pinned, count * sizeof(T), cudaMemcpyHostToDevice, get()),
          "take data");
  }
  template <class T>
  void download(T* pinned, const T* device, std::size_t count) const {
    check(cudaMemcpyAsync(pinned, device, count * sizeof(T), cudaMemcpyDeviceToHost, get()),
          "return results");
  }
  template <class T>
  void clear(T* device, std::size_t count) const {
    check(cudaMemsetAsync(device, 0, count * sizeof(T), get()), "clear its memory");
  }
  template <class T>
  void copy(T* to, const T* from, std::size_t count) const {
    check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDeviceToDevice, get()),
          "copy data");
  }

 private:
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
};

class Event {
 public:
  Event();
  void record(const Stream& stream) const;
  /// Returns at once if it was never recorded.
  void wait() const;

 private:
  Owned<cudaEvent_t, cudaEventDestroy> event_;
};

class Graph {
 public:
  /// Records what `queue` puts on the stream, without running it.
  Graph(const Stream& stream, const std::function<void()>& queue);
  void launch(const Stream& stream) const;

 private:
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> graph_;
};

}  // namespace dtrans::cuda
