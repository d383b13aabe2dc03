// The core's cycle counters. Nothing clears them, so the driver takes differences.
#pragma once

#include <array>
#include <map>

#include "devices/card/card.h"

namespace dtrans::card {

class Counters {
 public:
  /// `card` must outlive them.
  explicit Counters(Card& card);

  /// What each bank has counted since the last call.
  std::array<Cycles, 2> take();

 private:
  std::uint64_t advance(std::size_t offset, bool reads_upper_bits);

  Card& card_;
  std::map<std::size_t, std::uint64_t> last_;  // By the offset of a counter's lower bits.
};

}  // namespace dtrans::card
