// When a channel of DRAM moves a burst, for the simulated card and for the timing model. It serves
// bursts strictly in order, and reorders nothing to save a turnaround or a row miss, as a real
// controller might.
#pragma once

#include <algorithm>
#include <cstdint>

#include "fpga/backend/hardware.h"

namespace dtrans::timing {

enum class Access { read, write, partial_write };

/// A margin, so that an event at a clock edge does not miss that edge through rounding.
inline constexpr double kSlackNs = 1e-5;

class Channel {
 public:
  /// Channels refresh at different times, which `index` sets.
  Channel(const backend::Memory& memory, std::size_t index)
      : memory_(memory),
        byte_ns_(1 / (memory.channel_gb_per_second * (1 - memory.others_share))),
        refresh_due_ns_(memory.refresh_interval_ns * static_cast<double>(index) /
                        static_cast<double>(memory.channels)) {}

  /// Books a burst that is asked for now, and returns when the port could see its start.
  double serve(double now_ns, Access access, std::uint64_t address, std::size_t bytes) {
    // ECC covers whole words, so it must read what it does not overwrite.
    if (access == Access::partial_write && memory_.ecc) move(now_ns, false, address, bytes);
    return move(now_ns, access != Access::read, address, bytes) + memory_.latency_ns;
  }

  [[nodiscard]] double transfer_ns(std::size_t bytes) const {
    return static_cast<double>(static_cast<std::int64_t>(bytes)) * byte_ns_;
  }

 private:
  double move(double now_ns, bool writes, std::uint64_t address, std::size_t bytes) {
    while (refresh_due_ns_ <= std::max(now_ns, free_ns_)) {
      free_ns_ = std::max(free_ns_, refresh_due_ns_) + memory_.refresh_ns;
      refresh_due_ns_ += memory_.refresh_interval_ns;
      has_open_row_ = false;
    }

    // A stream's next row is in another bank, which opens while this one is read.
    const bool hits = has_open_row_ && (address == end_address_ ||
                                        (address ^ (end_address_ - 1)) < memory_.row_bytes);
    // Where the interconnect splits a burst, another port's piece has closed the row in between.
    const std::size_t misses =
        (hits ? 0 : 1) + (bytes > memory_.split_bytes ? (bytes - 1) / memory_.split_bytes : 0);
    const double start_ns = std::max(now_ns, free_ns_) +
                            static_cast<double>(misses) * memory_.row_miss_ns +
                            (writes == was_writing_ ? 0 : memory_.turnaround_ns);
    free_ns_ = start_ns + transfer_ns(bytes);
    end_address_ = address + bytes;
    has_open_row_ = true;
    was_writing_ = writes;
    return start_ns;
  }

  backend::Memory memory_;
  double byte_ns_;
  double free_ns_ = 0;
  double refresh_due_ns_;
  std::uint64_t end_address_ = 0;  // Where the last burst ended.
  bool has_open_row_ = false;
  bool was_writing_ = false;
};

}  // namespace dtrans::timing
