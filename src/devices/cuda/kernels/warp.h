// How threads share values: within a warp, and through shared memory.
#pragma once

#include <algorithm>
#include <bit>
#include <type_traits>

#include "devices/cuda/work.h"

#define DTRANS_DEVICE __device__ __forceinline__

#if defined(__CUDACC__)
#define DTRANS_UNROLLED _Pragma("unroll")
#define DTRANS_PRAGMA(text) _Pragma(#text)
#define DTRANS_UNROLLED_BY(count) DTRANS_PRAGMA(unroll(count))
#define DTRANS_WATCH_SHARED(array, address, bytes, is_write)
#else
#define DTRANS_UNROLLED
#define DTRANS_UNROLLED_BY(count)
#endif

namespace dtrans::cuda {

DTRANS_DEVICE int this_thread() { return static_cast<int>(threadIdx.x); }
DTRANS_DEVICE int this_lane() { return this_thread() % kWarp; }
DTRANS_DEVICE int this_warp() { return this_thread() / kWarp; }
DTRANS_DEVICE int warp_count() { return static_cast<int>(blockDim.x) / kWarp; }
DTRANS_DEVICE int grid_column() { return static_cast<int>(blockIdx.x); }
DTRANS_DEVICE int grid_row() { return static_cast<int>(blockIdx.y); }

/// A warp holds a block of 64: each lane has its own element, and the one 32 further on.
template <class T>
using Pair = std::array<T, 2>;

template <class T>
DTRANS_DEVICE T swap_lanes(T value, int stride) {
  return __shfl_xor_sync(0xFFFFFFFF, value, stride);
}

/// Over the lanes that are a multiple of `kLeast` apart. Each of them gets it.
template <int kLeast = 1, class T>
DTRANS_DEVICE T warp_sum(T value) {
  DTRANS_UNROLLED
  for (int stride = kWarp / 2; stride >= kLeast; stride /= 2) value += swap_lanes(value, stride);
  return value;
}

template <class T>
DTRANS_DEVICE T warp_max(T first, T second) {
  T value = std::max(first, second);
  DTRANS_UNROLLED
  for (int stride = kWarp / 2; stride >= 1; stride /= 2)
    value = std::max(value, swap_lanes(value, stride));
  return value;
}

/// Element `column` of row `row`, where their product may not fit 32 bits.
template <class T>
DTRANS_DEVICE T* at(T* start, int row, int stride, int column = 0) {
  return start + static_cast<std::ptrdiff_t>(row) * stride + column;
}

DTRANS_DEVICE Pair<float> load_block(const float* values) {
  return {values[this_lane()], values[this_lane() + kWarp]};
}

DTRANS_DEVICE Quad quad_of(uint4 words) { return {{words.x, words.y, words.z, words.w}}; }

/// For what is read once, and should push nothing else out of the caches.
DTRANS_DEVICE Quad load_once(const Quad* quad) {
  return quad_of(__ldcs(reinterpret_cast<const uint4*>(quad)));
}

/// For what other thread blocks read too.
DTRANS_DEVICE Quad load_cached(const Quad* quad) {
  return quad_of(__ldg(reinterpret_cast<const uint4*>(quad)));
}

/// An array in shared memory. It has calls in place of subscripts, so that the tests' emulator can
/// look for bank conflicts and races.
template <class T, int kCount>
class Shared {
 public:
  DTRANS_DEVICE void store(int index, const T& value) {
    T* const place = reinterpret_cast<T*>(quads_.data()) + index;
    DTRANS_WATCH_SHARED(this, place, sizeof(T), true);
    *place = value;
  }

  /// `index` counts `As`.
  template <class As = T>
  [[nodiscard]] DTRANS_DEVICE As load(int index) const {
    const As* const place = reinterpret_cast<const As*>(quads_.data()) + index;
    DTRANS_WATCH_SHARED(this, place, sizeof(As), false);
    return *place;
  }

 private:
  std::array<Quad, (kCount * sizeof(T) + sizeof(Quad) - 1) / sizeof(Quad)> quads_;
};

}  // namespace dtrans::cuda
