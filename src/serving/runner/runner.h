// Runs a file of requests to its end: on an Engine in this process, or on a cluster of ranks.
// dtrans/batch.h describes both functions.
#pragma once

#include "compiler/loader/loaded_model.h"
#include "dtrans/batch.h"

namespace dtrans::runner {

BatchSummary run_batch(const loader::LoadedModel& model, const BatchOptions& options);
[[noreturn]] void run_rank(const std::vector<std::string>& arguments);

}  // namespace dtrans::runner
