// Runs a file of requests, or a server: on an Engine in this process, or on a cluster of ranks.
// dtrans/batch.h and dtrans/server.h describe these functions.
#pragma once

#include "compiler/loader/loaded_model.h"
#include "dtrans/batch.h"
#include "dtrans/server.h"
#include "serving/http/routes.h"

namespace dtrans::runner {

BatchSummary run_batch(const loader::LoadedModel& model, const BatchOptions& options);
void serve(const loader::LoadedModel& model, const ServerOptions& options,
           const http::Estimator& estimate);
[[noreturn]] void run_rank(const std::vector<std::string>& arguments);

}  // namespace dtrans::runner
