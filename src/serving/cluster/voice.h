// All that a rank tells the supervisor. A thread does the writing, so that beats go on through a
// long pass, and the work goes on while the supervisor is not reading.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/support/clock.h"
#include "serving/cluster/messages.h"
#include "serving/cluster/recorder.h"

namespace dtrans::cluster {

class Voice {
 public:
  explicit Voice(const Plan& plan);

  /// Its pulses show that the main thread is at work.
  [[nodiscard]] const Monitor& monitor() const { return monitor_; }

  void beat_into(const Recorder& recorder);
  void joined_ring();
  void runs();

  void add(const Pace& pace);
  void set_health(std::uint64_t corrected_errors, double celsius);
  void report(const Report& report);

  /// Says so at once, since the fault may end the process.
  void is_struck();

  /// `word` has the failure. This waits for the supervisor, and failing that ends the process.
  [[noreturn]] void give_up(Beat word);
  [[noreturn]] void give_up(Failure failure, std::string message);

 private:
  Beat stamped(Beat beat);
  void speak(const std::stop_token& stop);

  const Plan& plan_;
  std::atomic<std::uint64_t> pulses_ = 0;
  Monitor monitor_{.pulses = &pulses_};

  std::mutex mutex_;
  std::condition_variable has_report_;
  Beat next_;
  std::string reports_;
  std::optional<Recorder> recorder_;
  Clock::time_point joined_ = Clock::now();

  std::jthread thread_;
};

[[noreturn]] void kill_this_process();

}  // namespace dtrans::cluster
