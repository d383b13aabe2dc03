// Gives requests to replicas, watches them, and relaunches those that fail.
#pragma once

#include "serving/batch/request_queue.h"
#include "serving/cluster/event_log.h"
#include "serving/cluster/faults.h"
#include "serving/cluster/messages.h"

namespace dtrans::cluster {

struct Cluster {
  ClusterOptions options;
  std::vector<Card> cards;
  Campaign campaign;
  RankConfig config;             ///< What all ranks have in common.
  std::size_t fewest_cards = 1;  ///< The fewest that can hold the model.
  std::filesystem::path state;
};

/// Returns, once the queue is empty, the seconds that a replica spent usefully on average.
/// However it ends, it leaves no process behind.
double supervise(const Cluster& cluster, batch::RequestQueue& queue, EventLog& event_log,
                 const Monitor& monitor);

}  // namespace dtrans::cluster
