// The bytes that one lane's memory holds. docs/hardware.md has their layout.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/device.h"
#include "fpga/backend/memory_map.h"

namespace dtrans::backend {

using Bytes = std::vector<std::uint8_t>;

class Image {
 public:
  /// All must outlive the image.
  Image(const compiler::Program& program, const Hardware& hardware, const MemoryMap& map)
      : program_(program), hardware_(hardware), map_(map) {}

  [[nodiscard]] Bytes stream(const Stream& stream, std::size_t lane) const;

  [[nodiscard]] Bytes gains(const Gains& gains, std::size_t lane) const;

  [[nodiscard]] Bytes tables(const Tables& tables, std::size_t lane) const;

  /// For a card that takes no token ids: the row's residual stream, its RoPE angles and its
  /// per-layer inputs, as dense `load`s read them from the first lane.
  void write_input(const engine::Row& row, std::span<std::uint8_t> bytes) const;

 private:
  void write_tokens(const compiler::Embedding& embedding, std::size_t table, std::size_t lane,
                    std::uint8_t* entries) const;
  [[nodiscard]] std::span<const float> angles_at(std::size_t table, std::size_t position) const;

  const compiler::Program& program_;
  const Hardware& hardware_;
  const MemoryMap& map_;
};

}  // namespace dtrans::backend
