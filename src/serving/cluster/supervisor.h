// Gives requests to replicas, watches them, and relaunches those that fail.
#pragma once

#include "serving/batch/ledger.h"
#include "serving/cluster/faults.h"
#include "serving/cluster/logbook.h"
#include "serving/cluster/messages.h"

namespace dtrans::cluster {

struct Cluster {
  ClusterOptions options;
  std::vector<Card> cards;
  Campaign campaign;
  Plan plan;                     ///< What all ranks have in common.
  std::size_t fewest_cards = 1;  ///< That hold the model.
  std::filesystem::path state;
};

/// Returns, once the ledger has nothing left, the seconds that a replica spent usefully on average.
/// However it ends, it leaves no process behind.
double supervise(const Cluster& cluster, batch::Ledger& ledger, Logbook& logbook,
                 const Monitor& monitor);

}  // namespace dtrans::cluster
