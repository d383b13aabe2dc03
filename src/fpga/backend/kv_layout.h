// How a KV cache is shared out among the lanes.
#pragma once

#include "compiler/ir/program.h"
#include "fpga/backend/hardware.h"

namespace dtrans::backend {

/// A tile is a block of one head's positions: a line of exponents for each pair of the head's
/// blocks, and then its keys and values.
constexpr std::size_t exponent_lines(std::size_t parts) { return (parts + 1) / 2; }
constexpr std::size_t tile_lines(std::size_t parts) {
  return exponent_lines(parts) + 2 * numerics::kBlock * numerics::kBlock * parts / kLineBytes;
}

struct KvLayout {
  std::size_t team = 0;    ///< 2^team lanes share a KV head.
  std::size_t ring = 0;    ///< If its window slides, the tiles that a lane has of a head.
  std::size_t stride = 0;  ///< Their lines.
  std::size_t lines = 0;   ///< For all its heads together.
};

KvLayout lay_out_kv(const compiler::Program& program, const compiler::KvCache& cache,
                    const Hardware& hardware);

}  // namespace dtrans::backend
