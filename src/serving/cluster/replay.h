// Computes a sample of the requests again on the CPU, which must give the same bits.
#pragma once

#include <map>
#include <memory>

#include "serving/cluster/messages.h"

namespace dtrans::cluster {

class Replay {
 public:
  /// `stage` must outlive this.
  Replay(const compiler::Program& stage, const RankConfig& config, Monitor monitor);

  /// Queues the rows of sampled requests. They are recomputed in batches, which is cheaper.
  void note(const Microbatch& microbatch, const engine::Logits& outputs);

  /// Like `note`, it throws if the device's outputs were wrong.
  void catch_up(std::uint64_t pass);

 private:
  struct PendingRow {
    std::uint64_t pass;
    engine::Row row;
    std::vector<float> residual;
    std::optional<std::uint64_t> digest;  // If it had outputs.
  };

  void start_request(std::size_t slot);
  void replay(std::vector<PendingRow>& pending);

  const compiler::Program& stage_;
  const RankConfig& config_;
  Monitor monitor_;
  double owed_ = 0;                                         // Requests that are due to be sampled.
  std::map<std::size_t, std::vector<PendingRow>> sampled_;  // By slot.
  std::unique_ptr<engine::Device> cpu_;
};

}  // namespace dtrans::cluster
