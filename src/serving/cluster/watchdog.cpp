#include "serving/cluster/watchdog.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>

#include "base/support/clock.h"
#include "base/support/strings.h"
#include "base/support/utf8.h"
#include "serving/cluster/recorder.h"

namespace dtrans::cluster {
namespace {

// A launch gets longer, for ssh, MPI's start and the model's checksums, none of which pulses.
constexpr double kDeadlinesToStart = 6;
constexpr double kLeastToStart = 20;
constexpr std::size_t kMostOtherOutput = 400;
constexpr std::size_t kLongestMpiMessage = 4000;
constexpr std::string_view kBeforeSignal = "exited on signal ";

std::optional<std::size_t> number_after(std::string_view text, std::string_view words) {
  const std::size_t at = text.find(words);
  if (at == std::string_view::npos) return std::nullopt;
  return leading_number<std::size_t>(text.substr(at + words.size()));
}

std::string ended_by(std::size_t signal) {
  return fmt::format("ended on signal {} ({})", signal, ::strsignal(static_cast<int>(signal)));
}

}  // namespace

Watchdog::Watchdog(std::span<const RankConfig> configs, bool uses_mpi, double now)
    : uses_mpi_(uses_mpi), deadline_(configs[0].deadline()) {
  for (const RankConfig& config : configs) ranks_.push_back({config, std::nullopt, now, now});
}

void Watchdog::on_heartbeat(const Heartbeat& heartbeat, double now) {
  Rank& rank = ranks_.at(heartbeat.rank);
  if (!rank.last || rank.last->pulses != heartbeat.pulses ||
      rank.last->is_running != heartbeat.is_running)
    rank.last_progress = now;
  rank.last_seen = now;
  rank.last = heartbeat;
  if (!heartbeat.failure || reported_) return;

  reported_ = {*heartbeat.failure, heartbeat.rank, heartbeat.message};
  if (heartbeat.failure == Failure::supervisor || heartbeat.failure == Failure::launcher)
    reported_->rank.reset();
  // This uses the ranks' own clocks, since heartbeats queue up while the supervisor is suspended.
  const std::size_t before = (heartbeat.rank + ranks_.size() - 1) % ranks_.size();
  const double previous_seconds = ranks_[before].last.value_or(Heartbeat()).seconds;
  if (heartbeat.receive_timed_out && heartbeat.seconds - previous_seconds > deadline_ / 2)
    reported_ = after_silence(before);
}

// Open MPI puts each message between two lines of dashes, and version 5 wraps its sentences.
void Watchdog::on_other_output(const std::string& line) {
  if (line.empty()) return;
  if (line.starts_with("-----")) {
    if (!reported_) reported_ = named_by_mpirun();
    message_.clear();
    return;
  }
  if (other_output_.size() < kMostOtherOutput)
    other_output_ +=
        (other_output_.empty() ? ": " : " ") + printable(line.substr(0, kMostOtherOutput));
  message_ += line + " ";
  message_.erase(0, message_.size() - std::min(message_.size(), kLongestMpiMessage));
  if (!reported_ && number_after(message_, kBeforeSignal)) reported_ = named_by_mpirun();
}

// mpirun has messages for a signal, for an exit without MPI_Finalize, and for a status. The last
// gives a name such as [[54,1],0] or [prterun-host-12@1,0], which ends with the rank.
std::optional<Verdict> Watchdog::named_by_mpirun() const {
  std::optional<std::size_t> rank = number_after(message_, "process rank ");
  if (const std::size_t at = message_.find("Process name: ["); !rank && at != std::string::npos) {
    const std::string name = message_.substr(at, message_.find("] ", at) - at);
    rank = parse_number<std::size_t>(name.substr(name.rfind(',') + 1));
  }
  if (!rank || *rank >= ranks_.size()) return std::nullopt;
  const std::optional<std::size_t> signal = number_after(message_, kBeforeSignal);
  return Verdict{Failure::crash, rank,
                 "it " + (signal ? ended_by(*signal) : "exited" + other_output_)};
}

std::optional<Verdict> Watchdog::verdict(double now, std::optional<int> status) const {
  if (reported_) return reported_;
  if (status) return named_by_mpirun().value_or(after_exit(*status));

  const double to_start = std::max(kDeadlinesToStart * deadline_, kLeastToStart);
  if (const Rank& it = ranks_[quietest()]; now - it.last_seen > (it.last ? deadline_ : to_start))
    return after_silence(quietest());
  for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
    const Rank& it = ranks_[rank];
    const double allowed = it.last && it.last->is_running ? deadline_ : to_start;
    if (now - it.last_seen < deadline_ / 2 && it.last_seen - it.last_progress > allowed)
      return Verdict{Failure::hang, rank, fmt::format("it made no progress for {} s", allowed)};
  }
  return std::nullopt;
}

Verdict Watchdog::after_exit(int status) const {
  const std::string how = WIFSIGNALED(status)
                              ? ended_by(WTERMSIG(status))
                              : fmt::format("exited with status {}", WEXITSTATUS(status));
  if (!uses_mpi_) return {Failure::crash, 0, "it " + how + other_output_};
  const std::size_t rank = quietest();
  if (ranks_[rank].config.is_remote && !WIFSIGNALED(status))
    return {Failure::link, rank, "mpirun cannot reach its host" + other_output_};
  return {Failure::launcher, std::nullopt, "mpirun " + how + other_output_};
}

// If the disk is shared, the flight recorder shows whether a silent rank is cut off or has hung.
Verdict Watchdog::after_silence(std::size_t rank) const {
  const RankConfig& config = ranks_[rank].config;
  const bool is_alive =
      calendar_seconds() - read_recording(config.recorder).last_heartbeat < deadline_ / 2;
  if (is_alive && config.is_remote)
    return {Failure::link, rank, "it runs, but its host is cut off"};
  if (is_alive && uses_mpi_) return {Failure::launcher, std::nullopt, "mpirun has stopped"};
  return {Failure::hang, rank,
          (config.is_remote ? "it, its host or its link fell silent" : "it fell silent") +
              other_output_};
}

// mpirun starts no rank until it has reached every host, so a remote one is the likelier.
std::size_t Watchdog::quietest() const {
  constexpr double kHeadStart = 0.2;
  const auto last_seen = [](const Rank& it) {
    return it.last_seen - (it.config.is_remote ? kHeadStart : 0);
  };
  return std::ranges::min_element(ranks_, {}, last_seen) - ranks_.begin();
}

}  // namespace dtrans::cluster
