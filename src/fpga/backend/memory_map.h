// Where a program's data lies on the card. Addresses count lines, and are the same in every lane.
// It follows from the shape alone, so a program that is only planned has one too.
#pragma once

#include <cstddef>
#include <vector>

#include "base/support/counting.h"
#include "compiler/ir/program.h"
#include "fpga/backend/geometry.h"
#include "fpga/backend/hardware.h"

namespace dtrans::backend {

inline constexpr std::size_t kTableEntries = 16;
inline constexpr std::size_t kLongestProgram = 65535;

/// The weights and constants of one `matmul` instruction, in the order that the lanes use them.
struct Stream {
  /// The matmul before attention is three instructions.
  enum class Projection { whole, keys, values, queries };

  std::size_t operation = 0;
  Projection projection = Projection::whole;
  std::size_t first_output = 0;  ///< Among the operation's.
  std::size_t blocks = 0;        ///< That it yields: a gate yields nothing.
  std::size_t address = 0;
  std::size_t lines = 0;
};

/// Equal places, one after another.
struct Area {
  std::size_t address = 0;
  std::size_t lines = 0;  ///< Of each.

  [[nodiscard]] std::size_t at(std::size_t index) const { return address + index * lines; }
};

struct MapOptions {
  std::size_t slots = 1;
  /// Keeps room for every operation's outputs, to find the first that is wrong.
  bool traces = false;
};

struct MemoryMap {
  Geometry geometry;
  std::vector<Stream> streams;

  std::size_t team = 0;         ///< 2^team lanes share a KV head.
  std::size_t head_stride = 0;  ///< The tiles of one KV head in one lane.
  Area caches;                  ///< For each slot, for each layer.
  std::size_t slots = 0;

  /// For each row of the tile.
  Area embeddings, rope_angles, logits, traces;
  /// Within a row's trace: the embedding's place, then each stream's or `attend`'s but the head's.
  std::vector<std::size_t> trace_offsets;

  std::size_t program = 0;
  std::size_t lines = 0;
};

/// Throws, with both sizes, if the hardware cannot take the model or its memory cannot hold it.
MemoryMap map_memory(const compiler::Program& program, const Hardware& hardware,
                     const MapOptions& options = {});

}  // namespace dtrans::backend
