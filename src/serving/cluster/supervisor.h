// Gives requests to replicas, watches them, and relaunches those that fail.
#pragma once

#include "base/support/pages.h"
#include "engine/job_queue.h"
#include "serving/cluster/event_log.h"
#include "serving/cluster/faults.h"
#include "serving/cluster/messages.h"
#include "serving/cluster/mpirun.h"

namespace dtrans::cluster {

struct Cluster {
  ClusterOptions options;
  std::vector<Card> cards;
  Campaign campaign;
  Mpirun mpirun;                 ///< If it is needed.
  RankConfig config;             ///< What all ranks have in common.
  std::size_t fewest_cards = 1;  ///< The fewest that can hold the model.
  std::filesystem::path state;
  Pages weights;  ///< If their file changes, no relaunch would help.
};

/// Returns, once the queue is finished, the seconds that a replica spent usefully on average.
/// However it ends, it leaves no process behind.
double supervise(const Cluster& cluster, engine::JobQueue& queue, EventLog& event_log,
                 const Monitor& monitor);

}  // namespace dtrans::cluster
