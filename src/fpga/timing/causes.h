// The signals that hw/rtl/control/dtrans_counters.sv watches, and the causes that it makes of them.
#pragma once

#include <array>
#include <vector>

#include "dtrans/accelerator.h"
#include "fpga/backend/isa.h"
#include "fpga/timing/processes.h"

namespace dtrans::timing {

enum class Signal {
  multiplying,
  starved,      ///< A `matmul` waits for its stream.
  blocked,      ///< The dispatcher waits for the epilogue.
  needs_norm,   ///< It waits for the inputs of an instruction with a norm,
  needs_input,  ///< or of one without.
  stepping,     ///< The delta rule runs, or waits for any of those.
  attending,
  in_qk,
  in_pv,
  reading_exponents,
  tile_starved,
  has_scores,
  has_weights,
  awaits_factor,  ///< The drain does.
  awaits_append,
  planner_waits,
  queue_full,
  reading,
  streaming,
  count
};

/// Fractions of a cycle arise where one pass or layer stands for several.
struct Tally {
  using ByCause = std::array<double, isa::kCauseNames.size()>;

  double total = 0;
  ByCause array = {};
  ByCause memory = {};

  void add(const Tally& more, double times = 1);

  /// Each set of causes still adds up to the total.
  [[nodiscard]] Cycles rounded() const;
};

class Signals {
 public:
  /// The signal is high from `begin` until just before `end`. For one signal, `begin` must not
  /// decrease.
  void raise(Signal signal, Cycle begin, Cycle end) {
    if (begin >= end) return;
    std::vector<Cycle>& edges = edges_.at(static_cast<std::size_t>(signal));
    if (!edges.empty() && begin <= edges.back()) {
      edges.back() = later(edges.back(), end);
    } else {
      edges.push_back(begin);
      edges.push_back(end);
    }
  }

  [[nodiscard]] Tally between(Cycle begin, Cycle end) const;

 private:
  static constexpr auto kCount = static_cast<std::size_t>(Signal::count);

  std::array<std::vector<Cycle>, kCount> edges_;  // Rising and falling in turn.
};

}  // namespace dtrans::timing
