// Where a program's data lies on the card. Addresses count lines, and are the same in every lane.
// It follows from the shape alone, so a program that is only planned has one too.
#pragma once

#include <cstddef>
#include <vector>

#include "base/support/counting.h"
#include "compiler/ir/program.h"
#include "fpga/backend/hardware.h"
#include "fpga/backend/lowering.h"

namespace dtrans::backend {

inline constexpr std::size_t kLongestProgram = 65535;
inline constexpr std::size_t kKeptPrograms = 3;

/// Equal places, one after another.
struct Area {
  std::size_t address = 0;
  std::size_t lines = 0;  ///< The size of each place.

  [[nodiscard]] std::size_t at(std::size_t index) const { return address + index * lines; }
};

/// What `load` instructions read: one table for each of `count` keys.
struct Tables : Area {
  enum class Kind {
    tokens,        ///< The embeddings of 16 tokens.
    layer_inputs,  ///< Their inputs to each layer.
    positions,     ///< What is added to an embedding, and the first norm's gain.
    rope,          ///< A position's cosines and sines.
  };

  Kind kind = Kind::tokens;
  std::size_t count = 0;
  std::size_t rope_table = 0;  ///< An index in the program's.
};

/// Where a traced pass leaves one result of each row.
struct TracePlace : Area {
  std::size_t lane = 0;
};

struct MapOptions {
  std::size_t slots = 1;
  /// Keeps room for every operation's outputs, to find the first that is wrong.
  bool traces = false;
  /// Keeps within what XRT can allocate.
  bool is_for_xrt = false;
  /// Keeps the embedding and RoPE tables on the card, if they fit.
  bool has_tables = true;
  RingPlace place = {};
};

struct MemoryMap {
  Lowered lowered;

  /// If this is false, the host sends each row's residual stream, RoPE angles and per-layer inputs.
  /// That is for a card that follows another, or has no room for the tables.
  bool takes_token_ids = false;
  Tables tokens, layer_inputs, positions;
  std::vector<Tables> rope_angles;

  Area slot_memory;  ///< Each slot's KV caches and recurrent state.
  std::size_t slots = 0;

  /// A pass fills one of these two, so they overlap. A row's logits lie together, in the lane of
  /// its number, so that rows write side by side. Candidates and residual streams are in the first.
  Area outputs, candidates;
  /// The embedding's, then each operation's but the head's.
  std::vector<TracePlace> traces;

  // These are in the first lane.
  Area kept_programs;           ///< For a pass of one row, with each sink of the head.
  std::size_t input_lines = 0;  ///< For each row that the host sends.
  std::size_t program = 0;      ///< For any other pass.
  std::size_t lines = 0;

  /// Rows count down from the program, so that one transfer carries both.
  [[nodiscard]] std::size_t input_of(std::size_t row) const {
    return program - (row + 1) * input_lines;
  }
};

/// The lines that a dense `load` reads. Each of its entries holds two floats.
constexpr std::size_t dense_lines(std::size_t values) { return values / 2 / kTableEntries; }

/// Throws, with both sizes, if the hardware cannot take the model or its memory cannot hold it.
MemoryMap map_memory(const compiler::Program& program, const Hardware& hardware,
                     const MapOptions& options = {});

/// One for each card of a ring.
std::vector<MemoryMap> map_ring(const compiler::Program& program, const Hardware& hardware,
                                std::size_t cards, MapOptions options = {});

}  // namespace dtrans::backend
