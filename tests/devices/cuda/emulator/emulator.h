// A GPU for tests, on the CPU. The device's own source is compiled against include/, and runs here
// under the address sanitizer. See docs/gpu.md for what that can and cannot show.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace dtrans::emulator {

/// The order in which thread blocks, warps and lanes run. Each runs as far ahead as it can.
enum class Order { forward, backward, shuffled };

struct Settings {
  Order order = Order::shuffled;
  bool counts_transactions = false;
  bool checks_waits = false;  ///< It copies all memory for each kernel.
  int driver = 13000;
  int gpus = 1;
  int capability = 90;
  int multiprocessors = 132;
  std::size_t memory = std::size_t{1} << 30;
  std::size_t failing_call = 0;  ///< Counted from 1.
};

struct Counts {
  std::size_t calls = 0;  ///< Counts the calls whose error the caller must check.
  std::size_t kernels_queued = 0;
  std::size_t graphs_launched = 0;
  std::size_t live_objects = 0;
  std::size_t most_copies_in_flight = 0;

  /// For 128-bit loads from global memory: the bytes that lanes asked for, and those that moved.
  struct Traffic {
    std::size_t asked = 0;
    std::size_t in_sectors = 0;
    std::size_t in_lines = 0;
  };
  Traffic streamed;
  Traffic cached;
  std::size_t shared_transactions = 0;
  std::size_t bank_conflicts = 0;

  std::string hazard;  ///< The first race, or read of shared memory that nothing has written.
};

inline Settings settings;
inline Counts counts;

}  // namespace dtrans::emulator
