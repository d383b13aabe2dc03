// Clocking a Verilated bench.
#pragma once

#include <verilated.h>

#include <cstring>
#include <functional>

#include "base/numerics/block.h"
#include "helpers/random_model.h"

namespace dtrans::test {

// Verilator's idle threads would race with this one as they start.
inline VerilatedContext* context_without_threads() {
  Verilated::defaultContextp()->threads(1);
  return Verilated::defaultContextp();
}

template <class Top>
class Bench : public Top {
 public:
  /// Called after each cycle.
  std::function<void()> watch = [] {};

  /// Empties the pipelines, as the core's reset does.
  Bench() : Top(context_without_threads()) { tick(64); }

  void tick(int cycles = 1) {
    for (int cycle = 0; cycle < cycles; ++cycle) {
      for (const int level : {0, 1}) {
        this->clk_i = static_cast<CData>(level);
        this->eval();
      }
      watch();
    }
  }
};

template <class Pins, class Element>
void put(Pins& pins, const Element* elements) {
  std::memcpy(pins.data(), elements, sizeof pins);
}

/// Sometimes all at the ends of the range, where sums are nearest to overflowing.
inline numerics::Block random_block(Random& random, int least_exponent, int most_exponent) {
  numerics::Block block;
  block.exponent =
      least_exponent + static_cast<int>(random.from(0, most_exponent - least_exponent));
  const std::size_t kind = random.from(0, 5);
  for (std::int8_t& value : block.values)
    value = static_cast<std::int8_t>(kind == 0   ? 127
                                     : kind == 1 ? -127
                                                 : random.from(0, 254) - 127);
  return block;
}

}  // namespace dtrans::test
