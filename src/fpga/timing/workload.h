// A prompt and a generation on one card or one ring, as passes.
#pragma once

#include "dtrans/estimate.h"
#include "fpga/backend/schedule.h"
#include "fpga/timing/causes.h"

namespace dtrans::timing {

using Ring = std::span<const backend::Target>;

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
  std::size_t tiles = 0;        ///< How many tiles the prompt has.
  double last_tile_cycles = 0;  ///< The last tile's share of `prefill`.
};

/// It takes the lengths, `together` and the sampling from `options`, which must fit.
WorkloadTiming time_workload(Ring ring, const EstimateOptions& options);

/// Traces the first `passes` of each phase.
Trace trace_workload(Ring ring, const EstimateOptions& options, std::size_t passes);

}  // namespace dtrans::timing
