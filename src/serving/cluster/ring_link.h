// One rank's link in the pipeline-parallel ring: it receives microbatches from the rank before, and
// sends them to the next. A background thread makes MPI progress during a pass and sends
// keepalives, so that a long pass is not mistaken for a lost link.
#pragma once

#include <deque>

#include "serving/cluster/ring.h"
#include "serving/cluster/status_reporter.h"

namespace dtrans::cluster {

class RingLink {
 public:
  /// A lone rank sends to itself, without MPI.
  RingLink(const RankConfig& config, StatusReporter& reporter);

  void send(const Microbatch& microbatch, Recorder& recorder);
  Microbatch receive(Recorder& recorder);

  /// Injected faults: every later message is dropped, or the next one has a bit flipped.
  void drop_incoming();
  void garble(std::uint64_t random_bits);

 private:
  void poll();
  void progress_loop(const std::stop_token& stop);

  const RankConfig& config_;
  StatusReporter& reporter_;
  std::uint64_t last_pass_ = 0;

  std::mutex mutex_;
  std::unique_ptr<Ring> ring_;
  std::deque<std::string> arrived_;
  std::string error_;
  bool has_received_ = false;
  bool drops_incoming_ = false;
  std::optional<std::uint64_t> garbled_bit_;

  std::jthread thread_;
};

/// Throws unless this dtrans can use MPI.
JoinRing load_ring_module();

}  // namespace dtrans::cluster
