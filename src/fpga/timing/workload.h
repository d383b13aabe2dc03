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

/// These take the lengths and `together` from `options`, which must fit.
PhaseTiming time_prefill(const backend::Target& target, const EstimateOptions& options);
PhaseTiming time_decode(const backend::Target& target, const EstimateOptions& options);

/// Of the first `passes` of each phase.
Trace trace_workload(const backend::Target& target, const EstimateOptions& options,
                     std::size_t passes);

}  // namespace dtrans::timing
