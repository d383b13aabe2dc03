// A prompt and a generation on one card, as passes.
#pragma once

#include "dtrans/estimate.h"
#include "fpga/backend/schedule.h"
#include "fpga/timing/causes.h"

namespace dtrans::timing {

struct PhaseTiming {
  Tally tally;
  Events events;
  bool is_sampled = false;
  HostWork host = {};

  void add(const PhaseTiming& more, double times = 1);
};

struct WorkloadTiming {
  PhaseTiming prefill;
  PhaseTiming decode;
};

/// It takes the lengths, `together` and the sampling from `options`, which must fit.
WorkloadTiming time_workload(const backend::Target& target, const EstimateOptions& options);

/// Of the first `passes` of each phase.
Trace trace_workload(const backend::Target& target, const EstimateOptions& options,
                     std::size_t passes);

}  // namespace dtrans::timing
