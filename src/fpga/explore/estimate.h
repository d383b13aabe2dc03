// What a program would cost on a card, from the timing and resource models. No weight is needed.
#pragma once

#include "compiler/ir/program.h"
#include "dtrans/estimate.h"
#include "fpga/backend/hardware.h"
#include "fpga/report/estimate_page.h"

namespace dtrans::design {

/// Throws unless the lengths fit the program's context, and the sampling is valid. The functions
/// below assume both.
void require_lengths(const compiler::Program& program, const EstimateOptions& options);

/// `hardware` stands in for the one that `options` names.
Estimate estimate_on(const backend::Hardware& hardware, const compiler::Program& program,
                     const std::string& model, const EstimateOptions& options);

/// Puts the cycles that a card counted in place of the modelled ones.
void use_counted(backend::Hardware hardware, const AcceleratorReport& counted, Estimate& estimate);

/// Traces the first card, for the first `passes` of each phase.
Trace trace_on(const backend::Hardware& hardware, const compiler::Program& program,
               const EstimateOptions& options, std::size_t passes);

/// The estimate, and beside it one without each mechanism.
page::Study study_on(const backend::Hardware& hardware, const compiler::Program& program,
                     const std::string& model, const EstimateOptions& options);

}  // namespace dtrans::design
