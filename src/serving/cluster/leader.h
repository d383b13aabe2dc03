// The last rank of a ring. It keeps one microbatch in flight for each pipeline stage, and samples
// the tokens.
#pragma once

#include "serving/cluster/awake_clock.h"
#include "serving/cluster/line_reader.h"
#include "serving/cluster/worker.h"

namespace dtrans::cluster {

class Leader {
 public:
  /// `room` describes the first microbatch; the others take the slots that follow.
  Leader(const RankConfig& config, engine::Batcher::Room room, const std::vector<Token>& eos,
         Worker& worker, StatusReporter& reporter);

  [[noreturn]] void lead();

 private:
  void read_dispatches();
  void wait_for_dispatch();
  void fill(engine::Batcher& group);
  void start(engine::Batcher* group);
  void finish_oldest();

  const RankConfig& config_;
  Worker& worker_;
  StatusReporter& reporter_;
  LineReader input_;
  AwakeClock clock_;
  double last_dispatch_ = 0;

  std::deque<engine::Job> waiting_;
  std::optional<Fault> fault_;
  std::vector<engine::Batcher> groups_;
  std::deque<engine::Batcher*> in_flight_;  // Null for a pass that only checks.
  std::uint64_t passes_ = 0;
  bool is_verified_ = false;                  // The launch before may have left passes to verify.
  Clock::time_point counted_ = Clock::now();  // Useful time is reported up to here.
};

}  // namespace dtrans::cluster
