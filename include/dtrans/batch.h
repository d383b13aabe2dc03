// A file of requests, which share passes over the weights and survive being interrupted.
#pragma once

#include <filesystem>

#include "dtrans/export.h"
#include "dtrans/session.h"

namespace dtrans {

/// Each card of each replica is a process, which a supervisor watches and relaunches.
struct ClusterOptions {
  /// Each holds the whole model, on `SessionOptions::cards` cards.
  std::size_t replicas = 1;
  /// More cards on this host, which stand in for those that fail.
  std::size_t spares = 0;
  /// Open MPI's format, with a slot for each card. Those left over are spares. Without one, the
  /// hosts are those of the Slurm allocation, or else this one.
  std::filesystem::path hostfile = {};
  /// A card is left out after this many failures in a row, each within 20 seconds of its start.
  std::size_t most_failures = 3;
  /// The time between the starts of two replicas, so that the power drawn rises gradually.
  double stagger_seconds = 0.25;
  /// The share of the requests that the CPU computes again, as a check. Only in `int8` and `int4`.
  double replay_share = 0.01;
  /// Faults to rehearse, such as "crash,hang@1,flip*3,seed=7". docs/cluster.md lists the kinds.
  std::string inject = {};
  /// The `dtrans` that the ranks run, at the same path on every host. By default, the PATH's.
  std::filesystem::path program = {};
};

struct BatchOptions {
  std::filesystem::path input;
  /// Appears when it is whole. Until then the work is in a folder of this name plus `.state`.
  /// `-`, a pipe or a device gets each result as it comes, and then the batch cannot resume.
  std::filesystem::path output;
  /// The batch size: requests that share a pass. 0 means 16, or an accelerator's token rows.
  std::size_t together = 0;

  /// For requests that do not say. Their seeds count up from `sampling.seed`.
  std::size_t max_tokens = 128;
  Sampling sampling = {};
  /// Whether a run that resumes takes the first run's seed in place of `sampling.seed`.
  bool is_seed_arbitrary = false;

  SessionOptions session = {};
  Monitor monitor = {};
  ClusterOptions cluster = {};
  /// Whether an output may be replaced that is not empty and has no state.
  bool overwrites = false;
  Decoding decoding = {};           ///< For requests that do not say.
  TemplateOptions templating = {};  ///< Without a date, a batch keeps the day that it started on.
};

struct BatchSummary {
  std::size_t completed = 0;
  std::size_t failed = 0;         ///< Requests whose line in the output is an error.
  std::size_t interruptions = 0;  ///< Times that a replica, or all the work, had to resume.
  // The next three count this call alone.
  std::size_t new_tokens = 0;
  double seconds = 0;
  /// The share of the time that the replicas spent on rows that had not been computed before.
  double effective_time = 1;
};

/// Calling it again with the same files resumes, however the earlier call ended. It throws if the
/// input, the model or the defaults have changed since, or if that call is still running.
DTRANS_API BatchSummary run_batch(const Model& model, const BatchOptions& options);

/// All that `dtrans rank` does, with the arguments after that word. It takes over the standard
/// streams, and runs until the supervisor ends the process.
[[noreturn]] DTRANS_API void run_rank(const std::vector<std::string>& arguments);

}  // namespace dtrans
