// What the planner makes of a program: a task for each stream, and for each tile of an `attend`.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "fpga/backend/hardware.h"
#include "fpga/backend/instruction_list.h"
#include "fpga/backend/isa.h"
#include "fpga/backend/kv_layout.h"

namespace dtrans::timing {

/// A row's registers. Its token picks only which table a `load` reads, and is taken to be 0.
/// Likewise, its experts are taken to be every other one.
struct RowPlace {
  std::size_t position = 0;
  std::size_t cache_lines = 0;
};

/// One start of the core.
struct Pass {
  std::vector<isa::Instruction> instructions;
  std::vector<RowPlace> rows;
  std::size_t program_line = 0;
};

struct Task {
  std::size_t instruction = 0;
  std::uint32_t lanes = 0;  ///< A bit for each that reads.
  std::size_t line = 0;
  std::size_t lines = 0;  ///< How many it reads: none, if it is handed over.
  bool is_last = true;    ///< It is its instruction's last task.

  // These describe a tile of attention.
  std::size_t heads = 0;
  std::size_t members = 0;
  bool is_last_round = false;
};

std::vector<Task> tasks_of(const backend::Hardware& hardware, const Pass& pass);

constexpr std::size_t parts_of(const isa::Instruction& it) { return it.last_part + 1; }
constexpr std::size_t pairs_of(const isa::Instruction& it) { return it.last_part / 2 + 1; }
constexpr std::size_t tile_lines(const isa::Instruction& it) {
  return backend::tile_lines(parts_of(it));
}

/// Where an index falls in the instruction's ring, if it has one.
constexpr std::size_t in_ring(const isa::Instruction& it, std::size_t index) {
  return index & (it.ring - 1);
}

/// The blocks that enter the epilogue for each that leaves it.
constexpr std::size_t gates_of(const isa::Instruction& it) {
  const bool is_gated = it.epilogue == isa::Epilogue::swiglu || it.epilogue == isa::Epilogue::geglu;
  return is_gated || it.combine != isa::Combine::none ? 2 : 1;
}

/// The pages of results that a `matmul` or a `load` sends through the epilogue for each row.
constexpr std::size_t pages_of(const isa::Instruction& it) {
  return it.outputs + (it.lookup == isa::Lookup::token ? 1 : 0);
}

/// Whether a step of a `matmul` takes two blocks of its inputs.
inline bool is_doubled(const backend::Hardware& hardware, const isa::Instruction& it) {
  return hardware.double_int4 && it.format == isa::Format::int4 && it.rows == 1 &&
         it.inputs % 2 == 0;
}

/// How many times a `matmul` passes each weight by the array.
std::size_t groups_of(const backend::Hardware& hardware, const isa::Instruction& it);

/// The positions of a tile that the array goes through, for a row of its instruction.
std::size_t positions_of(const Pass& pass, const Task& tile, std::size_t row);

}  // namespace dtrans::timing
