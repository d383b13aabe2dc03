// The depths of the core's queues and pipelines, which hw/pipeline.toml gives the RTL too.
#pragma once

#include "base/numerics/block.h"
#include "fpga/backend/depths.h"
#include "fpga/backend/isa.h"
#include "fpga/backend/memory_map.h"
#include "fpga/timing/processes.h"

namespace dtrans::timing {

using backend::kLineBytes;
using depths::Pipeline;
using numerics::kBlock;

static_assert(depths::kBlock == kBlock && depths::kLineBytes == kLineBytes &&
                  depths::kTableEntries == backend::kTableEntries,
              "hw/pipeline.toml cannot change the arithmetic or the memory layout");

inline constexpr std::size_t kLineInstructions = kLineBytes / isa::kInstructionBytes;
inline constexpr std::size_t kQueuedInstructions = depths::kProgramLines * kLineInstructions;

constexpr Cycle cycles(std::size_t count) { return static_cast<Cycle>(count); }

}  // namespace dtrans::timing
