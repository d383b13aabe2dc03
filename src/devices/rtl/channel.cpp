#include "devices/rtl/channel.h"

#include <algorithm>

namespace dtrans::rtl {

Channel::Channel(const backend::Memory& memory, std::size_t index)
    : memory_(memory),
      refresh_due_ns_(memory.refresh_interval_ns * static_cast<double>(index) /
                      static_cast<double>(memory.channels)) {}

double Channel::serve(double now_ns, Access access, std::uint64_t address, std::size_t bytes) {
  // ECC covers whole words, so it must read what it does not overwrite.
  if (access == Access::partial_write && memory_.ecc) move(now_ns, false, address, bytes);
  return move(now_ns, access != Access::read, address, bytes) + memory_.latency_ns;
}

double Channel::move(double now_ns, bool writes, std::uint64_t address, std::size_t bytes) {
  while (refresh_due_ns_ <= std::max(now_ns, free_ns_)) {
    free_ns_ = std::max(free_ns_, refresh_due_ns_) + memory_.refresh_ns;
    refresh_due_ns_ += memory_.refresh_interval_ns;
    has_open_row_ = false;
  }

  // A stream's next row is in another bank, which opens while this one is read.
  const bool hits =
      has_open_row_ && (address == end_address_ ||
                        address / memory_.row_bytes == (end_address_ - 1) / memory_.row_bytes);
  const double start_ns = std::max(now_ns, free_ns_) + (hits ? 0 : memory_.row_miss_ns) +
                          (writes == was_writing_ ? 0 : memory_.turnaround_ns);
  free_ns_ = start_ns + transfer_ns(bytes);
  end_address_ = address + bytes;
  has_open_row_ = true;
  was_writing_ = writes;
  return start_ns;
}

}  // namespace dtrans::rtl
