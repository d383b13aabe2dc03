// A file of requests, which share passes over the weights and survive being interrupted.
#pragma once

#include <filesystem>

#include "dtrans/session.h"

namespace dtrans {

struct BatchOptions {
  std::filesystem::path input;
  /// Appears when it is whole. Until then the work is in a folder of this name plus `.state`.
  std::filesystem::path output;
  /// Requests that share a pass. 0 means 16, or an accelerator's token rows.
  std::size_t together = 0;

  /// For requests that do not say. Their seeds count up from `sampling.seed`.
  std::size_t max_tokens = 128;
  Sampling sampling = {};
  /// Whether a run that resumes takes the first run's seed in place of `sampling.seed`.
  bool is_seed_arbitrary = false;

  SessionOptions session = {};
  Monitor monitor = {};
};

struct BatchSummary {
  std::size_t completed = 0;
  std::size_t failed = 0;         ///< Requests whose line in the output is an error.
  std::size_t interruptions = 0;  ///< Times that the work was resumed.
  // Of this call alone.
  std::size_t new_tokens = 0;
  double seconds = 0;
  double effective_time = 1;  ///< The share of that spent in passes, on rows not computed before.
};

/// Calling it again with the same files resumes, however the earlier call ended. It throws if the
/// input, the model or the defaults have changed since, or if that call is still running.
BatchSummary run_batch(const Model& model, const BatchOptions& options);

}  // namespace dtrans
