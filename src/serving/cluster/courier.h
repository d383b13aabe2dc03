// Carries parcels round the ring. Its thread keeps them moving during a pass, and tells the next
// rank that this one lives, so that the deadline holds however long a pass takes.
#pragma once

#include <deque>

#include "serving/cluster/ring.h"
#include "serving/cluster/voice.h"

namespace dtrans::cluster {

class Courier {
 public:
  /// A lone rank sends to itself, without MPI.
  Courier(const Plan& plan, Voice& voice);

  void send(const Parcel& parcel, Recorder& recorder);
  Parcel receive(Recorder& recorder);

  /// Faults: nothing more arrives, or the next message has a wrong bit.
  void go_deaf();
  void garble(std::uint64_t random_bits);

 private:
  void poll();
  void attend(const std::stop_token& stop);

  const Plan& plan_;
  Voice& voice_;
  std::uint64_t last_pass_ = 0;

  std::mutex mutex_;
  std::unique_ptr<Ring> ring_;
  std::deque<std::string> arrived_;
  std::string error_;
  bool has_heard_ = false;
  bool is_deaf_ = false;
  std::optional<std::uint64_t> garbled_bit_;

  std::jthread thread_;
};

/// Throws unless this dtrans can use MPI.
JoinRing load_ring_module();

}  // namespace dtrans::cluster
