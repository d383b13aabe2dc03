// A program's operations as the core's instructions, for any rows, and the constants that those
// read. It follows from the shape alone, so a program that is only planned can be lowered.
#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/program.h"
#include "fpga/backend/hardware.h"
#include "fpga/backend/isa.h"
#include "fpga/backend/shares.h"

namespace dtrans::backend {

inline constexpr std::size_t kTableEntries = 16;
/// Recurrent state is kept by position, in rings, so that a sequence can go back over so many rows
/// that wanted logits: those of a draft.
inline constexpr std::size_t kMaxRollback = 3;

/// Lanes take a matrix's outputs in turn, and in pairs. So all have this many, with any padding.
std::size_t lane_outputs(const Hardware& hardware, std::size_t outputs);

/// The lines that hold the constants of so many outputs, in each lane.
std::size_t table_lines(const Hardware& hardware, std::size_t outputs);

/// The weights and constants of one `matmul` instruction, in the order that the lanes use them.
struct Stream {
  std::size_t operation = 0;
  std::size_t first_output = 0;  ///< Among the operation's.
  std::size_t blocks = 0;        ///< How many it yields: none, for a gate.
  compiler::Region gain = {};    ///< For the norm that reads its results, if one does.
  std::size_t address = 0;
  std::size_t lines = 0;
};

/// Floats that a `load` of lines brings to the vector unit.
struct Gains {
  compiler::Region floats = {};  ///< One alone stands for all. Any that are missing are zeros.
  std::size_t blocks = 0;
  std::size_t address = 0;
  std::size_t lines = 0;
};

/// An instruction that lacks only its rows, its distances and the place of its gains.
struct Step {
  enum class When {
    always,
    one_row,       ///< In a pass of one,
    several_rows,  ///< or in any other.
    traced,        ///< Only its copy for a trace is ever run.
    wanted,        ///< For the rows that want logits.
  };

  std::size_t operation = 0;
  isa::Instruction instruction;
  When when = When::always;
  std::optional<std::size_t> first_result = {};  ///< A block, if it makes the operation's results.
  Gains gain = {};
  Gains next_gain = {};  ///< For `combine=gain`.

  // Only a convolution has these.
  std::optional<isa::Instruction> history = {};  ///< Loads what a tap needs from before the pass.
  std::size_t saved_rows = 0;  ///< A `state` sink takes a sequence's last so many.

  /// Goes before it, if its sink is the ring. A card whose share is empty has only this.
  std::optional<isa::Instruction> all_gather = {};

  [[nodiscard]] bool has_share() const {
    return (instruction.opcode == isa::Opcode::attend ? instruction.heads : instruction.outputs) >
           0;
  }
};

/// Steps that one half of a pass's rows goes through before the other half does.
struct Stage {
  enum class Kind { together, each_row, attend, convolution, head };

  Kind kind = Kind::together;
  std::vector<Step> steps = {};
  bool drops_rows = false;        ///< From here on, a row's work shows only in its logits.
  std::size_t gathered_rows = 0;  ///< The most of an `attend`'s rows that share an `all_gather`.
};

/// Weights lie from line 0 on, and the first slot's KV caches and state right after them.
struct Lowered {
  std::vector<Stage> stages;
  std::vector<Stream> streams;
  std::vector<Gains> gains;
  std::size_t weight_lines = 0;
  std::size_t slot_lines = 0;

  std::vector<numerics::Norm> norms;  ///< For the registers. The embedding's is the first.
  compiler::Region first_gain = {};   ///< For the norm that reads the embedding.
  std::size_t layer_inputs = 0;       ///< Their first block in the scratch buffer.
  Span outputs;  ///< This card's blocks of the logits, or of the residual stream that it passes on.
};

/// Throws, naming the cause, if the hardware cannot run the program.
Lowered lower(const compiler::Program& program, const Hardware& hardware, RingPlace place = {});

/// The first of a RoPE table's blocks, among a row's cosines and sines.
std::size_t angles_of(const Hardware& hardware, std::size_t table);

/// Whether its addresses count from the row's slot.
bool uses_slot(const isa::Instruction& instruction);

}  // namespace dtrans::backend
