// What a program would cost on a card, from the timing and resource models. No weight is needed.
#pragma once

#include "compiler/ir/program.h"
#include "dtrans/estimate.h"
#include "fpga/backend/hardware.h"
#include "fpga/report/estimate_page.h"

namespace dtrans::design {

/// Throws unless the lengths fit the program's context. The functions below assume that they do.
void require_lengths(const compiler::Program& program, const EstimateOptions& options);

/// `hardware` stands in for the one that `options` names.
Estimate estimate_on(const backend::Hardware& hardware, const compiler::Program& program,
                     const std::string& model, const EstimateOptions& options);

/// Of the first card, for the first `passes` of each phase.
Trace trace_on(const backend::Hardware& hardware, const compiler::Program& program,
               const EstimateOptions& options, std::size_t passes);

/// The estimate, and beside it one without each mechanism.
page::Study study_on(const backend::Hardware& hardware, const compiler::Program& program,
                     const std::string& model, const EstimateOptions& options);

}  // namespace dtrans::design
