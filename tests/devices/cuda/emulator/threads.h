// A kernel's threads, as fibers that take turns between the places where they meet.
#pragma once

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

enum class Meeting { none, shuffle, warp, block, exit };

/// Ends the process if the lanes of a warp, or the warps of a block, do not all come to one
/// `place`.
void meet(Meeting meeting, int place);
std::uint64_t exchange(unsigned mask, std::uint64_t value, int stride);

void run_grid(Dimensions grid, Dimensions block, const std::function<void()>& thread);

}  // namespace dtrans::emulator
