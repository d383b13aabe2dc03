// Plans a cluster from a command's options, and runs a queue on it.
#pragma once

#include "compiler/loader/loaded_model.h"
#include "dtrans/batch.h"
#include "serving/cluster/supervisor.h"

namespace dtrans::runner {

/// Null for one card on this host, unless it is a board, which may fail. Throws for all that can be
/// refused before a rank starts.
std::optional<cluster::Cluster> plan_cluster(const loader::LoadedModel& model,
                                             const SessionOptions& session,
                                             const ClusterOptions& options, std::size_t batch_size);

bool has_other_hosts(const cluster::Cluster& cluster);

/// As `cluster::supervise`. The ranks map a `.dtrans` file in `state`, which is there meanwhile.
double run_on_cluster(cluster::Cluster cluster, const loader::LoadedModel& model,
                      const std::filesystem::path& state, engine::JobQueue& queue,
                      cluster::EventLog& event_log, const Monitor& monitor);

}  // namespace dtrans::runner
