// The design search: the cores near a board's own, ranked by latency, area and energy.
#pragma once

#include "fpga/explore/estimate.h"

namespace dtrans::design {

/// Throws unless the hardware file has an [fpga] table.
const backend::Fpga& fpga_of(const backend::Hardware& hardware);

/// No design takes more than `most_share` of any resource.
Exploration search(const backend::Hardware& start, const compiler::Program& program,
                   const std::string& model, const EstimateOptions& options, double most_share);

}  // namespace dtrans::design
