// The last rank of a ring. It runs the replica's Engine, and sends each step round the ring, with
// one in flight for each pipeline stage.
#pragma once

#include "engine/engine.h"
#include "serving/cluster/awake_clock.h"
#include "serving/cluster/line_reader.h"
#include "serving/cluster/worker.h"

namespace dtrans::cluster {

class Leader {
 public:
  /// `stage` and `device` are this rank's own.
  Leader(const RankConfig& config, const compiler::Program& stage, engine::Device& device,
         const engine::Vocabulary& vocabulary, const engine::Drafting& drafting, Worker& worker,
         StatusReporter& reporter);

  [[noreturn]] void lead();

 private:
  void read_dispatches();
  void wait_for_dispatch();
  void start(std::vector<engine::Row> rows);
  void finish_oldest();

  const RankConfig& config_;
  Worker& worker_;
  StatusReporter& reporter_;
  LineReader input_;
  AwakeClock clock_;
  double last_dispatch_ = 0;

  engine::Engine engine_;
  std::optional<Fault> fault_;
  std::size_t in_flight_ = 0;
  std::uint64_t passes_ = 0;
  bool is_verified_ = false;                  // The launch before may have left passes to verify.
  Clock::time_point counted_ = Clock::now();  // Useful time is reported up to here.
};

}  // namespace dtrans::cluster
