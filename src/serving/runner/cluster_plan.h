// From BatchOptions to a cluster.
#pragma once

#include "compiler/loader/loaded_model.h"
#include "serving/cluster/supervisor.h"

namespace dtrans::runner {

/// One card on this host needs no supervisor, unless it is a board, which may fail.
bool needs_supervisor(const BatchOptions& options);

/// Throws for all that can be refused before a rank starts.
cluster::Cluster plan_cluster(const loader::LoadedModel& model, const BatchOptions& options,
                              std::size_t batch_size);

/// Ranks map a `.dtrans` file in the state folder, which is there as long as this is.
class SharedModel {
 public:
  SharedModel(const loader::LoadedModel& model, std::filesystem::path file, const Monitor& monitor);
  SharedModel(const SharedModel&) = delete;
  SharedModel& operator=(const SharedModel&) = delete;
  ~SharedModel();

  [[nodiscard]] std::uint64_t checksum() const { return checksum_; }

 private:
  std::filesystem::path file_;
  std::uint64_t checksum_;
};

}  // namespace dtrans::runner
