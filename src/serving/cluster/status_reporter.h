// Sends a rank's heartbeats and pass reports to the supervisor. A thread does the writing, so that
// heartbeats continue through a long pass, and work continues while the supervisor is not reading.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/support/clock.h"
#include "serving/cluster/messages.h"
#include "serving/cluster/recorder.h"

namespace dtrans::cluster {

class StatusReporter {
 public:
  explicit StatusReporter(const RankConfig& config);

  /// Its pulses show that the main thread is at work.
  [[nodiscard]] const Monitor& monitor() const { return monitor_; }

  void attach(const Recorder& recorder);
  void joined_ring();
  void set_running();

  void add(const PassTiming& timing);
  void set_health(std::uint64_t corrected_errors, double celsius);
  void report(const PassReport& report);

  /// Sends a heartbeat at once, since the fault may end the process.
  void report_injection();

  /// Sends `last`, which holds the failure, and waits to be killed by the supervisor. After the
  /// deadline it ends the process itself.
  [[noreturn]] void give_up(Heartbeat last);
  [[noreturn]] void give_up(Failure failure, std::string message);

 private:
  Heartbeat stamped(Heartbeat heartbeat);
  void write_loop(const std::stop_token& stop);

  const RankConfig& config_;
  std::atomic<std::uint64_t> pulses_ = 0;
  Monitor monitor_{.pulses = &pulses_};

  std::mutex mutex_;
  std::condition_variable has_report_;
  Heartbeat next_;
  std::string reports_;
  std::optional<Recorder> recorder_;
  Clock::time_point joined_ = Clock::now();

  std::jthread thread_;
};

[[noreturn]] void kill_this_process();

}  // namespace dtrans::cluster
