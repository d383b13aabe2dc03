// Shares a budget of bits out among the bands of a model's matrices.
#pragma once

#include "compiler/lowering/plan.h"
#include "compiler/quantiser/sensitivity.h"

namespace dtrans::quantiser {

/// The widths with the least loss whose mean, over all the weights, is at most `bits`.
compiler::Widths choose_widths(const compiler::Program& program, const Losses& losses, double bits);

/// For a plan that has no weights to measure: the same bytes, spread evenly.
compiler::Widths even_widths(const compiler::Program& program, double bits);

}  // namespace dtrans::quantiser
