// Decides, from what a replica's ranks say and fail to say, which of them has failed and how.
#pragma once

#include "serving/cluster/hosts.h"
#include "serving/cluster/messages.h"

namespace dtrans::cluster {

struct Verdict {
  Failure kind = Failure::crash;
  std::optional<std::size_t> rank;
  std::string message;
};

class Watch {
 public:
  /// Times are those of an AwakeClock.
  Watch(std::span<const Plan> plans, bool uses_mpi, double now);

  void hear(const Beat& beat, double now);
  /// What is not a beat: mpirun's words, or a library's.
  void overhear(const std::string& line);

  /// `status` is the launched process's, once it has ended.
  [[nodiscard]] std::optional<Verdict> verdict(double now, std::optional<int> status) const;

 private:
  struct Rank {
    Plan plan;
    std::optional<Beat> last;
    double heard = 0;
    double moved = 0;  // When its pulses last rose.
  };

  [[nodiscard]] Verdict after_exit(int status) const;
  [[nodiscard]] Verdict after_silence(std::size_t rank) const;
  [[nodiscard]] std::size_t quietest() const;

  std::vector<Rank> ranks_;
  bool uses_mpi_;
  double deadline_;
  std::optional<Verdict> told_;
  std::string overheard_;
};

}  // namespace dtrans::cluster
