#include "fpga/timing/ports.h"

#include <algorithm>

namespace dtrans::timing {

Ports::Ports(const backend::Hardware& hardware, Signals& signals)
    : answered(hardware.lanes),
      hardware_(hardware),
      signals_(signals),
      tree_(Pipeline(hardware).lane_tree_cycles),
      line_beats_(kLineBytes / hardware.beat_bytes),
      cycle_ns_(1e3 / hardware.clock_mhz),
      cycles_per_ns_(hardware.clock_mhz / 1e3),
      beat_ns_(Channel(hardware.memory, 0).transfer_ns(hardware.beat_bytes)),
      lanes_(hardware.lanes) {
  for (std::size_t index = 0; index < hardware.memory.channels; ++index)
    channels_.emplace_back(hardware.memory, index);
  for (std::size_t index = 0; index < hardware.lanes; ++index) {
    lanes_[index].index = index;
    lanes_[index].channel = &channels_[hardware.channel_of(index)];
    lanes_[index].base = index * hardware.lane_bytes();
  }
}

double Ports::ns_at(Cycle cycle) const { return static_cast<double>(cycle - origin_) * cycle_ns_; }

Cycle Ports::cycle_at(double ns) const {
  return origin_ + static_cast<Cycle>((ns - kSlackNs) * cycles_per_ns_ + 1);
}

void Ports::read(const Burst& burst) {
  flights_[bursts_++ % depths::kBursts] = {burst, lanes_.size()};
  for (Lane& lane : lanes_) {
    if (lane.reads_at == kNever) find_next_read(lane);
  }
  if (bursts_ == 1) origin_ = lanes_[0].reads_at;
}

void Ports::write(std::size_t lane, const Write& write) {
  lanes_[lane].writes.push_back(write);
  if (lanes_[lane].writes_at == kNever) find_next_write(lanes_[lane]);
}

void Ports::take_turn() {
  const Cycle now = std::exchange(next_turn_, kNever);
  for (Lane& lane : lanes_) {
    if (lane.reads_at == now) serve_read(lane);
    if (lane.writes_at == now) serve_write(lane);
    next_turn_ = std::min({next_turn_, lane.reads_at, lane.writes_at});
  }
}

// When the lane's next burst is the oldest that it has.
Cycle Ports::pending_at(const Lane& lane) const {
  return later(flights_[lane.burst % depths::kBursts].sent + 1 + tree_ + depths::kFifoCycles,
               lane.ended + 1);
}

void Ports::find_next_read(Lane& lane) {
  lane.reads_at = kNever;
  while (lane.burst < bursts_ &&
         (flights_[lane.burst % depths::kBursts].lanes >> lane.index & 1) == 0)
    end_burst(lane, pending_at(lane));
  if (lane.burst == bursts_) return;

  const std::size_t outstanding = hardware_.memory.outstanding_bursts;
  const Cycle asked =
      flights_[lane.burst % depths::kBursts].sent + 1 + tree_ + 1 + depths::kFifoCycles;
  lane.reads_at = later(asked, lane.accepted + 1);
  if (lane.reads >= outstanding) {
    lane.reads_at =
        later(lane.reads_at, lane.last_beats[(lane.reads - outstanding) % kMostOutstanding]);
  }
  next_turn_ = std::min(next_turn_, lane.reads_at);
}

void Ports::serve_read(Lane& lane) {
  const Flight& burst = flights_[lane.burst % depths::kBursts];
  const Cycle beats = cycles(burst.lines * line_beats_);
  const double start_ns =
      lane.channel->serve(ns_at(lane.reads_at), Access::read, lane.base + burst.line * kLineBytes,
                          burst.lines * kLineBytes);
  const Cycle first = later(later(pending_at(lane), lane.is_ready), cycle_at(start_ns + beat_ns_));
  Cycle last = later(first + beats - 1, cycle_at(start_ns + static_cast<double>(beats) * beat_ns_));
  if (burst.is_program) {
    last = deliver_program(lane, first, start_ns);
  } else if (lane.index == 0) {
    signals_.raise(Signal::streaming, last + 1 + tree_ - beats, last + 1 + tree_);
  }
  lane.accepted = lane.reads_at;
  lane.last_beats[lane.reads++ % kMostOutstanding] = last;
  end_burst(lane, last);
  find_next_read(lane);
}

// A beat of instructions holds up the next for a cycle.
Cycle Ports::deliver_program(Lane& lane, Cycle first_beat, double start_ns) {
  Cycle taken = 0;
  lane.is_ready = first_beat;
  for (std::size_t beat = 0; beat < line_beats_; ++beat) {
    taken = later(lane.is_ready, cycle_at(start_ns + static_cast<double>(beat + 1) * beat_ns_));
    lane.is_ready = taken + 2;
    if ((beat + 1) * hardware_.beat_bytes % isa::kInstructionBytes == 0)
      instructions.push(taken + 2 + tree_ + 1);
  }
  return taken;
}

void Ports::end_burst(Lane& lane, Cycle cycle) {
  Flight& burst = flights_[lane.burst++ % depths::kBursts];
  lane.ended = cycle;
  burst.ended = later(burst.ended, cycle);
  if (--burst.lanes_left > 0) return;

  // `done_o`, the tree, the tally and `joins_o`, which is high every other cycle at most.
  joined.push(later(burst.ended + 1 + tree_ + 2, joined.last() + 2));
  if (!burst.is_program) arrived.push(joined.last() + 1, burst.lines);
  signals_.raise(Signal::reading, burst.sent + depths::kFifoCycles, joined.last() + 1);
}

void Ports::find_next_write(Lane& lane) {
  const Timeline& done = answered[lane.index];
  lane.writes_at = kNever;
  if (done.size() == lane.writes.size()) return;
  const Cycle has_room = done.known(done.size(), hardware_.memory.outstanding_bursts) - 1 - tree_;
  const Cycle asked = lane.writes[done.size()].sent + 1 + tree_ + depths::kFifoCycles;
  lane.writes_at = std::max({asked, lane.write_accepted + 1, has_room});
  next_turn_ = std::min(next_turn_, lane.writes_at);
}

void Ports::serve_write(Lane& lane) {
  Timeline& done = answered[lane.index];
  const Write& write = lane.writes[done.size()];
  const double start_ns = lane.channel->serve(ns_at(lane.writes_at), write.access,
                                              lane.base + write.offset, hardware_.beat_bytes);
  done.push(later(cycle_at(start_ns + beat_ns_) + 1 + tree_, done.last() + 1));
  lane.write_accepted = lane.writes_at;
  find_next_write(lane);
}

}  // namespace dtrans::timing
