#include "serving/cluster/voice.h"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <utility>

namespace dtrans::cluster {
namespace {

// So that a beat is one write to a pipe, and never mixes with another rank's.
constexpr std::size_t kMostPaces = 8;
constexpr std::size_t kLongestMessage = 1000;

// With nobody to hear it, a rank has no purpose.
void say(int descriptor, std::string_view text) {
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

Voice::Voice(const Plan& plan)
    : plan_(plan), thread_([this](const std::stop_token& stop) { speak(stop); }) {}

void Voice::beat_into(const Recorder& recorder) {
  const std::scoped_lock lock(mutex_);
  recorder_ = recorder;
}

void Voice::joined_ring() {
  const std::scoped_lock lock(mutex_);
  joined_ = Clock::now();
}

void Voice::runs() {
  const std::scoped_lock lock(mutex_);
  next_.is_running = true;
}

void Voice::add(const Pace& pace) {
  const std::scoped_lock lock(mutex_);
  if (next_.paces.size() < kMostPaces) next_.paces.push_back(pace);
}

void Voice::set_health(std::uint64_t corrected_errors, double celsius) {
  const std::scoped_lock lock(mutex_);
  next_.corrected_errors = corrected_errors;
  next_.celsius = celsius;
}

void Voice::report(const Report& report) {
  const std::string line = line_of(report);
  const std::scoped_lock lock(mutex_);
  reports_ += line;
  has_report_.notify_one();
}

Beat Voice::stamped(Beat beat) {
  const std::scoped_lock lock(mutex_);
  beat.rank = plan_.rank;
  beat.process = ::getpid();
  beat.is_running = next_.is_running;
  beat.seconds = seconds_since(joined_);
  beat.pulses = pulses_;
  beat.corrected_errors = next_.corrected_errors;
  beat.celsius = next_.celsius;
  beat.paces = std::exchange(next_.paces, {});
  if (recorder_) recorder_->beat();
  return beat;
}

void Voice::is_struck() {
  Beat beat;
  beat.is_struck = true;
  say(STDERR_FILENO, line_of(stamped(beat)));
}

void Voice::give_up(Beat word) {
  word.message.resize(std::min(word.message.size(), kLongestMessage));
  say(STDERR_FILENO, line_of(stamped(std::move(word))));
  sleep_for(plan_.deadline());
  if (plan_.is_remote) end_daemon();
  kill_this_process();
}

void Voice::give_up(Failure failure, std::string message) {
  Beat word;
  word.failure = failure;
  word.message = std::move(message);
  give_up(std::move(word));
}

void Voice::speak(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kBetweenBeats(100);
  for (Clock::time_point due = Clock::now(); !stop.stop_requested();) {
    if (Clock::now() >= due) {
      say(STDERR_FILENO, line_of(stamped({})));
      due = Clock::now() + kBetweenBeats;
    }
    std::unique_lock lock(mutex_);
    has_report_.wait_until(lock, due, [this] { return !reports_.empty(); });
    const std::string reports = std::exchange(reports_, {});
    lock.unlock();
    say(STDOUT_FILENO, reports);
  }
}

}  // namespace dtrans::cluster
