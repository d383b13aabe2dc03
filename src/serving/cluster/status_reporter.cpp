#include "serving/cluster/status_reporter.h"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <utility>

namespace dtrans::cluster {
namespace {

// These keep a heartbeat within one atomic write to a pipe, so that two ranks' never interleave.
constexpr std::size_t kMostTimings = 8;
constexpr std::size_t kLongestMessage = 1000;

// A failed write means that the supervisor has gone, so the rank exits.
void write_or_exit(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = ::write(descriptor, text.data(), text.size());
    if (written < 0 && errno != EINTR && errno != EAGAIN) kill_this_process();
    text.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

// Cut off from mpirun, its daemon would wait a quarter of an hour for TCP to give up.
void end_daemon() {
  std::error_code ignored;
  const pid_t parent = ::getppid();
  const auto name =
      std::filesystem::read_symlink(fmt::format("/proc/{}/exe", parent), ignored).filename();
  if (name == "orted" || name == "prted") ::kill(parent, SIGKILL);
}

}  // namespace

void kill_this_process() {
  while (true) ::kill(::getpid(), SIGKILL);
}

StatusReporter::StatusReporter(const RankConfig& config)
    : config_(config), thread_([this](const std::stop_token& stop) { write_loop(stop); }) {}

void StatusReporter::attach(const Recorder& recorder) {
  const std::scoped_lock lock(mutex_);
  recorder_ = recorder;
}

void StatusReporter::joined_ring() {
  const std::scoped_lock lock(mutex_);
  joined_ = Clock::now();
}

void StatusReporter::set_running() {
  const std::scoped_lock lock(mutex_);
  next_.is_running = true;
}

void StatusReporter::add(const PassTiming& timing) {
  const std::scoped_lock lock(mutex_);
  if (next_.timings.size() < kMostTimings) next_.timings.push_back(timing);
}

void StatusReporter::set_health(std::uint64_t corrected_errors, double celsius) {
  const std::scoped_lock lock(mutex_);
  next_.corrected_errors = corrected_errors;
  next_.celsius = celsius;
}

void StatusReporter::report(const PassReport& report) {
  const std::string line = line_of(report);
  const std::scoped_lock lock(mutex_);
  reports_ += line;
  has_report_.notify_one();
}

Heartbeat StatusReporter::stamped(Heartbeat heartbeat) {
  const std::scoped_lock lock(mutex_);
  heartbeat.rank = config_.rank;
  heartbeat.process = ::getpid();
  heartbeat.is_running = next_.is_running;
  heartbeat.seconds = seconds_since(joined_);
  heartbeat.pulses = pulses_;
  heartbeat.corrected_errors = next_.corrected_errors;
  heartbeat.celsius = next_.celsius;
  heartbeat.timings = std::exchange(next_.timings, {});
  if (recorder_) recorder_->heartbeat();
  return heartbeat;
}

void StatusReporter::report_injection() {
  Heartbeat heartbeat;
  heartbeat.has_injected_fault = true;
  write_or_exit(STDERR_FILENO, line_of(stamped(heartbeat)));
}

void StatusReporter::give_up(Heartbeat last) {
  last.message.resize(std::min(last.message.size(), kLongestMessage));
  write_or_exit(STDERR_FILENO, line_of(stamped(std::move(last))));
  sleep_for(config_.deadline());
  if (config_.is_remote) end_daemon();
  kill_this_process();
}

void StatusReporter::give_up(Failure failure, std::string message) {
  Heartbeat last;
  last.failure = failure;
  last.message = std::move(message);
  give_up(std::move(last));
}

void StatusReporter::write_loop(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kHeartbeatInterval(100);
  for (Clock::time_point due = Clock::now(); !stop.stop_requested();) {
    if (Clock::now() >= due) {
      write_or_exit(STDERR_FILENO, line_of(stamped({})));
      due = Clock::now() + kHeartbeatInterval;
    }
    std::unique_lock lock(mutex_);
    has_report_.wait_until(lock, due, [this] { return !reports_.empty(); });
    const std::string reports = std::exchange(reports_, {});
    lock.unlock();
    write_or_exit(STDOUT_FILENO, reports);
  }
}

}  // namespace dtrans::cluster
