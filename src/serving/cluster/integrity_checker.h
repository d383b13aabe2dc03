// Looks for silent data corruption between passes. A pass is verified once every weight checksum
// has matched after it, and its sampled rows have been replayed.
#pragma once

#include "engine/health.h"
#include "serving/cluster/replay.h"
#include "serving/cluster/work_clock.h"

namespace dtrans::cluster {

class IntegrityChecker {
 public:
  /// All the arguments must outlive this.
  IntegrityChecker(const compiler::Program& stage, engine::Device& device, const RankConfig& config,
                   const Monitor& monitor);

  /// The last pass that is verified.
  [[nodiscard]] std::uint64_t checked() const { return checked_after_[next_]; }

  /// Checks for a fixed share of the `seconds` that the pass took. Throws ErrorKind::corrupt.
  void after_pass(const Microbatch& microbatch, const engine::Logits& outputs, double seconds);
  /// Checks until `pass` is verified. Throws ErrorKind::corrupt.
  void catch_up(std::uint64_t pass);

  /// Injects a fault: into the device's own memory if it has any, and otherwise into the host's.
  void flip_weight(std::uint64_t random_bits);

 private:
  struct WeightChunk {
    std::span<std::byte> bytes;
    std::uint64_t checksum;
  };

  void add_chunks(const compiler::Region& region);
  void check_next(std::uint64_t pass);

  const compiler::Program& stage_;
  engine::HealthChecks* card_;  // Both are null if the device reads the weights from the host.
  engine::FaultInjection* injection_;
  const Monitor& monitor_;
  double share_of_time_;
  Replay replay_;
  std::vector<WeightChunk> chunks_;  // In the host's memory.

  // The last pass that ran before each chunk was checked: the host's chunks, then the device's.
  std::vector<std::uint64_t> checked_after_;
  std::size_t next_ = 0;
  WorkClock clock_;
  double budget_seconds_ = 0;
};

}  // namespace dtrans::cluster
