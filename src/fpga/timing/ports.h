// The lanes' readers and writers, and the memory behind them.
#pragma once

#include <vector>

#include "fpga/timing/causes.h"
#include "fpga/timing/channel.h"
#include "fpga/timing/pipeline.h"

namespace dtrans::timing {

struct Burst {
  Cycle sent = 0;
  std::uint32_t lanes = 0;
  std::size_t line = 0;
  std::size_t lines = 0;
  bool is_program = false;
};

struct Write {
  Cycle sent = 0;
  std::size_t offset = 0;
  Access access = Access::write;
};

class Ports {
 public:
  Ports(const backend::Hardware& hardware, Signals& signals);

  void read(const Burst& burst);
  void write(std::size_t lane, const Write& write);

  /// How many writes a lane has been given so far.
  [[nodiscard]] std::size_t writes(std::size_t lane) const { return lanes_[lane].writes.size(); }

  [[nodiscard]] Cycle next_turn() const { return next_turn_; }
  void take_turn();

  // Each is the cycle in which the centre sees it.
  Timeline joined;                 ///< Each burst, once the slowest lane has it.
  Timeline arrived;                ///< Each line of the queues.
  Timeline instructions;           ///< Each, as it enters their queue.
  std::vector<Timeline> answered;  ///< Each lane's writes.

 private:
  static constexpr std::size_t kMostOutstanding = 256;

  struct Lane {
    std::size_t index = 0;
    Channel* channel = nullptr;
    std::uint64_t base = 0;

    std::size_t burst = 0;  // The next.
    Cycle reads_at = kNever;
    Cycle accepted = kLongAgo;
    Cycle ended = kLongAgo;
    Cycle is_ready = kLongAgo;
    std::size_t reads = 0;
    std::array<Cycle, kMostOutstanding> last_beats = {};

    std::vector<Write> writes;
    Cycle writes_at = kNever;
    Cycle write_accepted = kLongAgo;
  };

  struct Flight : Burst {
    std::size_t lanes_left = 0;
    Cycle ended = kLongAgo;
  };

  [[nodiscard]] double ns_at(Cycle cycle) const;
  [[nodiscard]] Cycle cycle_at(double ns) const;
  [[nodiscard]] Cycle pending_at(const Lane& lane) const;
  void find_next_read(Lane& lane);
  void find_next_write(Lane& lane);
  void serve_read(Lane& lane);
  void serve_write(Lane& lane);
  Cycle deliver_program(Lane& lane, Cycle first_beat, double start_ns);
  void end_burst(Lane& lane, Cycle cycle);

  const backend::Hardware& hardware_;
  Signals& signals_;
  Cycle tree_;
  std::size_t line_beats_;
  double cycle_ns_;
  double cycles_per_ns_;
  double beat_ns_;

  std::vector<Channel> channels_;
  std::vector<Lane> lanes_;
  std::array<Flight, depths::kBursts> flights_;
  std::size_t bursts_ = 0;
  Cycle origin_ = 0;  // Memory's clock starts at the first request.
  Cycle next_turn_ = kNever;
};

}  // namespace dtrans::timing
