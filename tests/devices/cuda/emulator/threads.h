// A kernel's threads, as fibers that take turns between the places where they meet.
#pragma once

#include <array>
#include <cstdint>
#include <functional>

namespace dtrans::emulator {

inline constexpr unsigned kWarp = 32;
inline constexpr unsigned kMostThreads = 1024;

struct Dimensions {
  Dimensions() = default;
  explicit Dimensions(unsigned columns, unsigned rows = 1) : x(columns), y(rows) {}

  unsigned x = 1;
  unsigned y = 1;
};

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.
inline Dimensions threadIdx;
inline Dimensions blockIdx;
inline Dimensions blockDim;
// NOLINTEND(readability-identifier-naming)

enum class Meeting { none, exchange, warp, block, kernel, exit };

/// Ends the process if the lanes of a warp, or the warps of a block, do not all come to one
/// `place`.
void meet(Meeting meeting, int place);

using Offer = std::array<std::uint32_t, 6>;
using Offers = std::array<Offer, kWarp>;
/// What each lane of the warp offered. It lasts until this lane's next exchange.
const Offers& exchange(const Offer& offer, int place);

/// A copy to shared memory is made as late as it may be, and leaves NaNs there until then.
void copy_async(const void* array, void* shared, const void* global);
void commit_copies();
void wait_for_copies(int pending);

/// `set_waiting` is told when a thread block starts, and when it has waited for earlier kernels.
void run_grid(Dimensions grid, Dimensions block, const std::function<void()>& thread,
              const std::function<void(bool)>& set_waiting = nullptr);

}  // namespace dtrans::emulator
