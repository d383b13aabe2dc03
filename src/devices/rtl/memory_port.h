// The AXI4 slave behind one lane: its memory, and the timing of its channel. A read takes its data
// when it is asked for and a write lands when it is answered, so a race in the core shows.
#pragma once

#include <sim/pins.h>

#include <array>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "base/support/pages.h"
#include "devices/rtl/stalls.h"
#include "fpga/timing/channel.h"

namespace dtrans::rtl {

/// Faults to inject. They end with a reset.
struct PortFaults {
  bool fails_reads = false;
  bool fails_writes = false;
  /// One write alone fails: that which brings `written_bytes` to this.
  std::optional<std::uint64_t> failing_write_end = {};
  bool is_silent = false;
};

struct Traffic {
  std::uint64_t read_bytes = 0;
  std::uint64_t written_bytes = 0;
};

class MemoryPort {
 public:
  MemoryPort(const MemoryPins& pins, std::size_t lane, const backend::Hardware& hardware,
             timing::Channel& channel, Stalls& stalls);

  std::uint64_t allocate(std::size_t bytes);
  void write(std::size_t offset, std::span<const std::uint8_t> bytes);
  void read(std::size_t offset, std::span<std::uint8_t> bytes) const;

  /// Only saves time. A cycle of a large core empties the processor's nearer caches, and this lets
  /// all the ports' misses overlap.
  void prefetch() const;

  /// Sets this side's pins for a cycle, and completes its handshakes.
  void exchange(double now_ns);

  /// Drops all that is in flight.
  void reset();

  [[nodiscard]] bool is_idle() const { return reads_.empty() && writes_.empty(); }

  PortFaults faults;
  Traffic traffic;

 private:
  struct Read {
    double next_ns;  // When its next beat is there.
    std::size_t beats_left;
    Pin response;
    const std::uint8_t* next;  // In the memory itself, until a write would change what is left.
    std::vector<std::uint8_t> copy;
  };
  struct Beat {
    std::uint64_t strobe;
    std::array<std::uint8_t, 64> data;
  };
  struct Write {
    double answer_ns;
    std::uint64_t address;
    Beat beat;
  };

  [[nodiscard]] Pin response_to(std::uint64_t address, std::size_t bytes, bool fails) const;
  void require_within(std::size_t offset, std::size_t bytes) const;
  void require_written(std::size_t offset, std::size_t bytes) const;
  void copy_reads_of(std::size_t offset, std::size_t bytes);
  void accept_read(double now_ns);
  void deliver_read(double now_ns);
  void accept_write(double now_ns);
  void answer_write(double now_ns);

  const MemoryPins& pins_;
  std::size_t lane_;
  std::size_t beat_bytes_;
  std::size_t outstanding_;
  timing::Channel& channel_;
  double beat_ns_;
  Stalls& stalls_;

  std::uint64_t base_;
  std::size_t bytes_ = 0;
  Pages contents_;
  std::vector<bool> is_written_;  // For each line.

  std::deque<Read> reads_;
  std::optional<std::uint64_t> address_;  // These two wait for each other.
  std::optional<Beat> beat_;
  std::deque<Write> writes_;
  bool offers_beat_ = false, offers_answer_ = false;
  std::uint32_t ar_stall_ = 0, r_stall_ = 0, aw_stall_ = 0, w_stall_ = 0, b_stall_ = 0;
};

}  // namespace dtrans::rtl
