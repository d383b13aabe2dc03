// What a supervisor can ask of a card, and do to one to test itself.
#pragma once

#include <cstdint>
#include <optional>

#include "dtrans/accelerator.h"

namespace dtrans::engine {

class HealthChecks {
 public:
  virtual ~HealthChecks() = default;

  [[nodiscard]] virtual std::optional<BoardHealth> health() const = 0;

  /// The weights in the device's own memory are checked a chunk at a time, between steps.
  [[nodiscard]] virtual std::size_t weight_chunks() const = 0;
  /// Throws ErrorKind::corrupt if the chunk has changed.
  virtual void check_weight_chunk(std::size_t index) = 0;
};

class FaultInjection {
 public:
  virtual ~FaultInjection() = default;

  virtual void flip_weight(std::uint64_t random_bits) = 0;
  /// Has memory answer reads with a bus error. False if it cannot be made to.
  virtual bool fail_reads() = 0;
};

}  // namespace dtrans::engine
