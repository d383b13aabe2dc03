// When a channel of DRAM moves a burst. It serves bursts strictly in order, and reorders nothing
// to save a turnaround or a row miss, as a real controller might.
#pragma once

#include <cstdint>

#include "backend/hardware.h"

namespace dtrans::rtl {

enum class Access { read, write, partial_write };

class Channel {
 public:
  /// Channels refresh at different times, which `index` sets.
  Channel(const backend::Memory& memory, std::size_t index);

  /// Books a burst that is asked for now, and returns when the port could see its start.
  double serve(double now_ns, Access access, std::uint64_t address, std::size_t bytes);

  [[nodiscard]] double transfer_ns(std::size_t bytes) const {
    return static_cast<double>(bytes) / memory_.channel_gb_per_second;
  }

 private:
  double move(double now_ns, bool writes, std::uint64_t address, std::size_t bytes);

  backend::Memory memory_;
  double free_ns_ = 0;
  double refresh_due_ns_;
  std::uint64_t end_address_ = 0;  // Of the last burst.
  bool has_open_row_ = false;
  bool was_writing_ = false;
};

}  // namespace dtrans::rtl
