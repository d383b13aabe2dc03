// How threads share values: within a warp, and through shared memory.
#pragma once

#include <algorithm>
#include <bit>
#include <type_traits>

#include "devices/cuda/work.h"
#if defined(__CUDACC__)
#include "devices/cuda/kernels/instructions.h"
#endif

namespace dtrans::cuda {

DTRANS_DEVICE int this_thread() { return static_cast<int>(threadIdx.x); }
DTRANS_DEVICE int this_lane() { return this_thread() % kWarp; }
DTRANS_DEVICE int this_warp() { return this_thread() / kWarp; }
DTRANS_DEVICE int warp_count() { return static_cast<int>(blockDim.x) / kWarp; }
DTRANS_DEVICE int grid_column() { return static_cast<int>(blockIdx.x); }
DTRANS_DEVICE int grid_row() { return static_cast<int>(blockIdx.y); }

template <class T>
using Pair = std::array<T, 2>;

template <class T>
DTRANS_DEVICE T swap_lanes(T value, int stride) {
  auto words = std::bit_cast<std::array<std::uint32_t, sizeof(T) / 4>>(value);
  DTRANS_UNROLLED
  for (std::uint32_t& word : words) word = __shfl_xor_sync(0xFFFFFFFF, word, stride);
  return std::bit_cast<T>(words);
}

/// Reduces over each run of `kLanes` lanes, and gives the result to all of them.
template <int kLanes = kWarp, class T>
DTRANS_DEVICE T warp_sum(T value) {
  DTRANS_UNROLLED
  for (int stride = kLanes / 2; stride >= 1; stride /= 2) value += swap_lanes(value, stride);
  return value;
}

template <int kLanes = kWarp, class T>
DTRANS_DEVICE T warp_max(T value) {
  DTRANS_UNROLLED
  for (int stride = kLanes / 2; stride >= 1; stride /= 2)
    value = std::max(value, swap_lanes(value, stride));
  return value;
}

/// Element `column` of row `row`, where their product may not fit 32 bits.
template <class T>
DTRANS_DEVICE T* at(T* start, int row, int stride, int column = 0) {
  return start + static_cast<std::ptrdiff_t>(row) * stride + column;
}

DTRANS_DEVICE float* row_of(const RowBuffer& buffer, int row, int column = 0) {
  return at(buffer.start, row, buffer.stride, column);
}

/// The cosine and the sine for the pair at `column`.
DTRANS_DEVICE const float* angles_of(const RopeWork& rope, int row, int column) {
  return at(rope.angles, rope.places[row].position, rope.head_size, column % rope.head_size);
}

/// Neighbouring values, aligned so that they move in as few accesses as can be.
template <class T, int kCount>
struct alignas(kCount * sizeof(T) < sizeof(Quad) ? kCount * sizeof(T) : sizeof(Quad)) Vector
    : std::array<T, kCount> {};

template <int kCount, class T>
DTRANS_DEVICE Vector<T, kCount> load_vector(const T* first) {
  return *reinterpret_cast<const Vector<T, kCount>*>(first);
}

template <class T, int kCount>
DTRANS_DEVICE void store_vector(T* first, const Vector<T, kCount>& values) {
  *reinterpret_cast<Vector<T, kCount>*>(first) = values;
}

DTRANS_DEVICE Quad quad_of(uint4 words) { return {{words.x, words.y, words.z, words.w}}; }

/// For what is read once, and should push nothing else out of the caches.
DTRANS_DEVICE Quad load_once(const Quad* quad) {
  return quad_of(__ldcs(reinterpret_cast<const uint4*>(quad)));
}

/// For what other warps read too.
DTRANS_DEVICE Quad load_cached(const Quad* quad) {
  return quad_of(__ldca(reinterpret_cast<const uint4*>(quad)));
}

/// An array in shared memory. It has calls in place of subscripts, so that the tests' emulator can
/// look for bank conflicts and races. An `index` counts the type that is moved.
template <class T, int kCount>
class Shared {
 public:
  template <class As = T>
  DTRANS_DEVICE void store(int index, const std::type_identity_t<As>& value) {
    As* const place = reinterpret_cast<As*>(quads_.data()) + index;
    DTRANS_WATCH_SHARED(this, place, sizeof(As), true);
    *place = value;
  }

  template <class As = T>
  [[nodiscard]] DTRANS_DEVICE As load(int index) const {
    const As* const place = reinterpret_cast<const As*>(quads_.data()) + index;
    DTRANS_WATCH_SHARED(this, place, sizeof(As), false);
    return *place;
  }

  /// It is there after `commit_copies` and `wait_for_copies`.
  DTRANS_DEVICE void start_copy(int index, const Quad* quad) {
    copy_async(this, &quads_[index], quad);
  }

 private:
  std::array<Quad, (kCount * sizeof(T) + sizeof(Quad) - 1) / sizeof(Quad)> quads_;
};

}  // namespace dtrans::cuda
