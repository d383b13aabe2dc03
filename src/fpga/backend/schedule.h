// The instructions for one pass of a tile of rows through a program.
#pragma once

#include <map>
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
    TracePlace place;
  };

  std::vector<isa::Instruction> instructions;
  std::vector<std::size_t> operations;  ///< The operation that each instruction is part of.
  std::vector<Trace> traces;
};

struct Target {
  const compiler::Program& program;
  const Hardware& hardware;
  const MemoryMap& map;
  std::set<Mechanism> without = {};

  [[nodiscard]] std::size_t pass_rows() const;
  /// How many rows the array can multiply as fast as memory brings the weights.
  [[nodiscard]] std::size_t free_rows() const;

  /// Where a pass leaves its outputs: the least of `best`, `top` and `memory` that serves every
  /// row.
  [[nodiscard]] isa::Sink output_sink(std::span<const engine::Row> rows) const;

  /// The first of this card's logits, or of the values that it passes on, and how many there are.
  [[nodiscard]] Span outputs() const;
  /// Where the program for one row with that sink stays.
  [[nodiscard]] std::size_t kept_line(isa::Sink sink) const {
    return map.kept_programs.at(sink == isa::Sink::best ? 1 : sink == isa::Sink::top ? 2 : 0);
  }

  /// What the row's `row_cache` register holds.
  [[nodiscard]] std::size_t cache_lines_of(const engine::Row& row) const {
    return row.slot * map.slot_memory.lines;
  }
};

/// Whether `next` has the position after `row`'s, in the same block of the same sequence. Only then
/// can they share an `attend`.
bool continues(const engine::Row& row, const engine::Row& next);

/// A traced pass runs each instruction twice: first into memory, and then for good.
Schedule schedule(const Target& target, std::span<const engine::Row> rows, bool traced = false);

/// The programs that stay on the card, so that one request's tokens upload none. By their lines.
std::map<std::size_t, std::vector<isa::Instruction>> kept_programs(const Target& target);

/// Throws if fusion is switched off, since no instructions can say that.
void require_fusion(const AcceleratorOptions& options);

}  // namespace dtrans::backend
