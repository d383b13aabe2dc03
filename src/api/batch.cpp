#include "dtrans/batch.h"

#include "api/internals.h"
#include "serving/runner/runner.h"

namespace dtrans {

BatchSummary run_batch(const Model& model, const BatchOptions& options) {
  return runner::run_batch(Internals::of(model), options);
}

void run_rank(const std::vector<std::string>& arguments) { runner::run_rank(arguments); }

}  // namespace dtrans
