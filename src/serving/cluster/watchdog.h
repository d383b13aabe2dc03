// Decides which of a replica's ranks has failed and how, from their heartbeats and mpirun's output.
#pragma once

#include "serving/cluster/hosts.h"
#include "serving/cluster/messages.h"

namespace dtrans::cluster {

struct Verdict {
  Failure kind = Failure::crash;
  std::optional<std::size_t> rank;
  std::string message;
};

class Watchdog {
 public:
  /// Times are those of an AwakeClock.
  Watchdog(std::span<const RankConfig> configs, bool uses_mpi, double now);

  void on_heartbeat(const Heartbeat& heartbeat, double now);
  /// For a line that is not a heartbeat, such as a message from mpirun or a library.
  void on_other_output(const std::string& line);

  /// `status` is the launched process's, once it has ended.
  [[nodiscard]] std::optional<Verdict> verdict(double now, std::optional<int> status) const;

 private:
  struct Rank {
    RankConfig config;
    std::optional<Heartbeat> last;
    double last_seen = 0;
    double last_progress = 0;  // When its pulses last rose.
  };

  [[nodiscard]] std::optional<Verdict> named_by_mpirun() const;
  [[nodiscard]] Verdict after_exit(int status) const;
  [[nodiscard]] Verdict after_silence(std::size_t rank) const;
  [[nodiscard]] std::size_t quietest() const;

  std::vector<Rank> ranks_;
  bool uses_mpi_;
  double deadline_;
  std::optional<Verdict> reported_;
  std::string other_output_;
  std::string message_;  // Its end, from where a message of mpirun's may have begun.
};

}  // namespace dtrans::cluster
