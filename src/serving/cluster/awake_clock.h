// A clock for deadlines. It leaves out the time for which this process was suspended, so that
// resuming the process does not time out its peers.
#pragma once

#include <algorithm>

#include "base/support/clock.h"

namespace dtrans::cluster {

class AwakeClock {
 public:
  /// In seconds. It must be read several times a second.
  double now() {
    constexpr double kLongestGap = 0.2;
    seconds_ += std::min(seconds_since(read_), kLongestGap);
    read_ = Clock::now();
    return seconds_;
  }

 private:
  Clock::time_point read_ = Clock::now();
  double seconds_ = 0;
};

}  // namespace dtrans::cluster
