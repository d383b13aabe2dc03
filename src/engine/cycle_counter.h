// What an accelerator says of where its time went.
#pragma once

#include <optional>

#include "dtrans/accelerator.h"
#include "engine/device.h"

namespace dtrans::engine {

class CycleCounter {
 public:
  virtual ~CycleCounter() = default;

  /// Of all steps so far.
  [[nodiscard]] virtual Cycles cycles() const = 0;

  /// The hardware, its health and its trace; the phases are left empty.
  [[nodiscard]] virtual std::optional<AcceleratorReport> describe() const = 0;
};

/// Zero on a device that counts none.
Cycles cycles_of(const Device& device);

/// Takes what `cycles_of` gave before a prompt and after it. Null if it counts none.
std::optional<AcceleratorReport> report_since(const Device& device, const Cycles& start,
                                              const Cycles& prefilled, std::size_t decoded_tokens);

}  // namespace dtrans::engine
