// What an accelerator says of where its time went.
#pragma once

#include <optional>

#include "dtrans/accelerator.h"
#include "engine/device.h"

namespace dtrans::engine {

class CycleCounter {
 public:
  virtual ~CycleCounter() = default;

  /// Steps count as prefill until this, and then as decode until the next report.
  virtual void start_decode() = 0;

  /// Covers the steps since the last report. To read a card's counters takes time, so a request
  /// does it once.
  virtual std::optional<AcceleratorReport> take_report() = 0;
};

// These do nothing on a device that counts no cycles.
void start_decode(Device& device);
std::optional<AcceleratorReport> take_report(Device& device, std::size_t decoded_tokens = 0);
/// All that a report would count.
std::uint64_t take_cycles(Device& device);

}  // namespace dtrans::engine
