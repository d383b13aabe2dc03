// The bytes that one lane's memory holds. Nothing here computes: it only moves a Program's bytes.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/device.h"
#include "fpga/backend/memory_map.h"

namespace dtrans::backend {

using Bytes = std::vector<std::uint8_t>;

class Image {
 public:
  /// Both must outlive the image.
  Image(const compiler::Program& program, const Hardware& hardware)
      : program_(program), hardware_(hardware) {}

  [[nodiscard]] Bytes stream(const Stream& stream, std::size_t lane) const;

  /// What a `load` turns into the first residual stream, and into the cosines and sines.
  [[nodiscard]] Bytes embedding(const engine::Row& row, std::size_t lane) const;
  [[nodiscard]] Bytes rope_angles(std::size_t position, std::size_t lane) const;

 private:
  /// Of the first norm from this operation on, or null.
  [[nodiscard]] const float* next_gain(std::size_t operation) const;

  const compiler::Program& program_;
  const Hardware& hardware_;
};

}  // namespace dtrans::backend
