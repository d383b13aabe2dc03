// What a pass moves and computes, which follows from its instructions without timing them.
#pragma once

#include "fpga/timing/causes.h"
#include "fpga/timing/tasks.h"

namespace dtrans::timing {

Events count_events(const backend::Hardware& hardware, const Pass& pass);

/// The clock reaches every register in every cycle, whether the core works or waits.
Range energy_mj(const backend::Energy& energy, const Events& events, double seconds,
                double register_clocks_per_second);

/// Adds what a core without `fusion` would spend. No such core exists to check this against.
void add_unfused(const backend::Hardware& hardware, const Pass& pass, Tally& tally, Events& events);

/// The lesser of what the ports and the memory can move.
double bytes_per_cycle(const backend::Hardware& hardware);

}  // namespace dtrans::timing
