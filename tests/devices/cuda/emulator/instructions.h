// Stands in for the kernels' file of PTX.
#pragma once

#include <array>
#include <cstdint>

#include "devices/cuda/emulator/threads.h"
#include "devices/cuda/emulator/watch.h"

#define DTRANS_DEVICE inline
#define DTRANS_UNROLLED
#define DTRANS_UNROLLED_BY(count)
#define DTRANS_WATCH_SHARED dtrans::emulator::watch_shared

namespace dtrans::emulator {

inline int dp4a(int left, int right, int sum) {
  for (int shift = 0; shift < 32; shift += 8)
    sum += static_cast<std::int8_t>(left >> shift) * static_cast<std::int8_t>(right >> shift);
  return sum;
}

}  // namespace dtrans::emulator

namespace dtrans::cuda {

/// Follows the PTX manual's figures of m16n8k32's fragments. Lane 4g + t has rows g and g + 8 of
/// `a` and `c`, column g of `b`, and columns 2t and 2t + 1 of `c`.
inline std::array<int, 4> mma(std::array<std::uint32_t, 4> a, std::array<std::uint32_t, 2> b,
                              std::array<int, 4> c) {
  const emulator::Offers& lanes = emulator::exchange({a[0], a[1], a[2], a[3], b[0], b[1]}, 0);
  const unsigned lane = emulator::threadIdx.x % emulator::kWarp;
  for (unsigned i = 0; i < 4; ++i) {
    const unsigned column = lane % 4 * 2 + i % 2;
    for (unsigned word = 0; word < 8; ++word) {
      c[i] = emulator::dp4a(static_cast<int>(lanes[lane / 4 * 4 + word % 4][word / 4 * 2 + i / 2]),
                            static_cast<int>(lanes[column * 4 + word % 4][4 + word / 4]), c[i]);
    }
  }
  return c;
}

using emulator::commit_copies;
using emulator::copy_async;
using emulator::wait_for_copies;

inline void prefetch_to_l2(const void* start, int bytes) { emulator::watch_prefetch(start, bytes); }
inline void let_next_kernel_start() {}
inline void wait_for_earlier_kernels() { emulator::meet(emulator::Meeting::kernel, 0); }

}  // namespace dtrans::cuda
