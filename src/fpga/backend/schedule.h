// The instructions for one pass of a tile of rows through a program.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "dtrans/accelerator.h"
#include "engine/device.h"
#include "fpga/backend/isa.h"
#include "fpga/backend/memory_map.h"

namespace dtrans::backend {

struct Schedule {
  /// Outputs that a traced pass leaves in each row's trace.
  struct Trace {
    std::size_t operation;
    std::size_t first_output;
    std::size_t blocks;
    std::size_t offset;
  };

  std::vector<isa::Instruction> instructions;
  std::vector<std::size_t> operations;  ///< That each instruction is part of.
  std::vector<Trace> traces;
};

struct Target {
  const compiler::Program& program;
  const Hardware& hardware;
  const MemoryMap& map;
  std::set<Mechanism> without = {};

  [[nodiscard]] std::size_t pass_rows() const;
};

/// A traced pass runs each instruction twice: first into memory, and then for good.
Schedule schedule(const Target& target, std::span<const engine::Row> rows, bool traced = false);

/// Throws if fusion is switched off, since no instructions can say that.
void require_fusion(const AcceleratorOptions& options);

}  // namespace dtrans::backend
