// A clock that leaves out a thread's waits for a core, which are its host's fault and not its
// card's.
#pragma once

#include "base/support/clock.h"
#include "base/support/file.h"

namespace dtrans::cluster {

class WorkClock {
 public:
  /// For the calling thread.
  WorkClock();

  /// In seconds.
  [[nodiscard]] double now() const;

 private:
  File scheduler_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace dtrans::cluster
