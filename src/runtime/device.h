// What runs a Program. A prompt, one new token and several requests that share a pass over the
// weights are all the same call. Tokenizing, sampling and stopping sit above it.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "dtrans/types.h"

namespace dtrans::runtime {

struct Row {
  std::size_t slot = 0;  ///< Which sequence's KV cache.
  std::size_t position = 0;
  Token token = 0;
  bool wants_logits = false;
};

/// One span of the vocabulary's size for each row that wanted logits, in order.
using Logits = std::vector<std::span<const float>>;

class Device {
 public:
  virtual ~Device() = default;

  /// The most rows that one step takes.
  [[nodiscard]] virtual std::size_t pass_rows() const = 0;

  /// A slot's rows count up from a position whose predecessors have all been stepped; stepping a
  /// position again replaces it. The result lasts until the next step.
  virtual Logits step(std::span<const Row> rows) = 0;
};

}  // namespace dtrans::runtime
