// Holding a device to the CPU's results.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "dtrans/export.h"
#include "dtrans/session.h"

namespace dtrans {

/// The first value that differs: by position, then by operation, then by index.
struct Difference {
  std::string operation;  ///< As in `ModelInfo::operations`, or "embedding".
  std::optional<std::size_t> layer;
  std::size_t position = 0;
  std::size_t index = 0;  ///< Among the operation's outputs, each head padded to a multiple of 64.
  float expected = 0;
  float found = 0;
};

struct Verification {
  std::optional<Difference> difference;  ///< None if every logit is the same, bit for bit.
  std::size_t steps = 0;                 ///< Whose logits were compared.
  std::optional<AcceleratorReport> accelerator;
  /// False if the card had no room to keep every operation's outputs. A difference is then given
  /// where it shows, in the logits, though it may have begun earlier.
  bool can_locate = true;
};

/// Runs `prompt`, and then greedy tokens, on the device of `options` and on the CPU. If that device
/// is the CPU, its kernels are held to the scalar specification. The dtype must be int8 or int4.
DTRANS_API Verification verify(const Model& model, std::span<const Token> prompt,
                               std::size_t new_tokens,
                               const SessionOptions& options = {.device = Device::rtl});

}  // namespace dtrans
