// From a hardware file to a report: runs Yosys and nextpnr, and measures their netlists.
#pragma once

#include "dtrans/synthesis.h"
#include "fpga/backend/hardware.h"

namespace dtrans::synthesis {

/// `hardware` is the one that `options` names.
Synthesis run_flow(const backend::Hardware& hardware, const SynthesisOptions& options);

}  // namespace dtrans::synthesis
