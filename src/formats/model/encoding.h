// How files store weights: as floats, or in GGUF's quantised blocks.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "dtrans/types.h"

namespace dtrans::model {

struct Encoding {
  std::string_view name;
  DType dtype;  ///< What `stored` picks for it.
  std::size_t block_weights;
  std::size_t block_bytes;
  /// Fills `out`, a whole number of blocks. The bytes need not be aligned.
  void (*decode)(const std::byte* blocks, std::span<float> out);

  [[nodiscard]] std::size_t bytes_for(std::size_t weights) const {
    return weights / block_weights * block_bytes;
  }
};

/// Takes a name in lower case, such as "bf16" or "q4_k". Null if we cannot read it.
const Encoding* find_encoding(std::string_view name);

}  // namespace dtrans::model
