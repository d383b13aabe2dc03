// The last rank of a ring. It keeps a group of requests in flight for each card, and draws their
// tokens.
#pragma once

#include "serving/cluster/awake_clock.h"
#include "serving/cluster/line_reader.h"
#include "serving/cluster/worker.h"

namespace dtrans::cluster {

class Leader {
 public:
  /// `room` is of the first group.
  Leader(const Plan& plan, engine::Batcher::Room room, const std::vector<Token>& eos,
         Worker& worker, Voice& voice);

  [[noreturn]] void lead();

 private:
  void take_orders();
  void wait_for_orders();
  void fill(engine::Batcher& group);
  void start(engine::Batcher* group);
  void finish_oldest();

  const Plan& plan_;
  Worker& worker_;
  Voice& voice_;
  LineReader input_;
  AwakeClock clock_;
  double heard_ = 0;

  std::deque<engine::Job> waiting_;
  std::optional<Fault> fault_;
  std::vector<engine::Batcher> groups_;
  std::deque<engine::Batcher*> in_flight_;  // Null for a pass that only checks.
  std::uint64_t passes_ = 0;
  bool is_cleared_ = false;                   // The launch before may have left passes to clear.
  Clock::time_point counted_ = Clock::now();  // Useful time is reported up to here.
};

}  // namespace dtrans::cluster
