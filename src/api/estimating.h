// Estimates for a program that is already planned.
#pragma once

#include "compiler/ir/program.h"
#include "dtrans/estimate.h"
#include "fpga/backend/hardware.h"

namespace dtrans {

/// Throws unless the lengths fit its context.
compiler::Program plan_for(const std::string& model, const EstimateOptions& options);

/// `hardware` stands in for the one that `options` names.
Estimate estimate_on(const backend::Hardware& hardware, const compiler::Program& program,
                     const std::string& model, const EstimateOptions& options);

}  // namespace dtrans
