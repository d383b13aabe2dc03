#include "serving/cluster/watch.h"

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

// For ssh, MPI's start and the model's checksums, none of which pulses.
constexpr double kDeadlinesToStart = 6;
constexpr double kLeastToStart = 20;
constexpr std::size_t kMostOverheard = 400;

std::optional<std::size_t> number_after(std::string_view text, std::string_view words) {
  const std::size_t at = text.find(words);
  if (at == std::string_view::npos) return std::nullopt;
  return leading_number<std::size_t>(text.substr(at + words.size()));
}

std::string ended_by(std::size_t signal) {
  return fmt::format("ended on signal {} ({})", signal, ::strsignal(static_cast<int>(signal)));
}

}  // namespace

Watch::Watch(std::span<const Plan> plans, bool uses_mpi, double now)
    : uses_mpi_(uses_mpi), deadline_(plans[0].deadline()) {
  for (const Plan& plan : plans) ranks_.push_back({plan, std::nullopt, now, now});
}

void Watch::hear(const Beat& beat, double now) {
  Rank& rank = ranks_.at(beat.rank);
  if (!rank.last || rank.last->pulses != beat.pulses || rank.last->is_running != beat.is_running)
    rank.moved = now;
  rank.heard = now;
  rank.last = beat;
  if (!beat.failure || told_) return;

  told_ = {*beat.failure, beat.rank, beat.message};
  if (beat.failure == Failure::supervisor || beat.failure == Failure::launcher) told_->rank.reset();
  // By the ranks' own clocks, since these beats may have waited for a supervisor that was stopped.
  const std::size_t before = (beat.rank + ranks_.size() - 1) % ranks_.size();
  const double last_sign = ranks_[before].last.value_or(Beat()).seconds;
  if (beat.hears_nothing && beat.seconds - last_sign > deadline_ / 2) told_ = after_silence(before);
}

void Watch::overhear(const std::string& line) {
  if (line.empty() || line.starts_with("-----")) return;
  if (overheard_.size() < kMostOverheard)
    overheard_ += (overheard_.empty() ? ": " : " ") + printable(line.substr(0, kMostOverheard));
  // Open MPI's words for a signal, for an exit without MPI_Finalize, and for a status.
  std::optional<std::size_t> rank = number_after(line, "process rank ");
  if (!rank && line.find("Process name: [[") != std::string::npos) rank = number_after(line, "],");
  if (!rank || *rank >= ranks_.size() || told_) return;
  const std::optional<std::size_t> signal = number_after(line, "exited on signal ");
  told_ = {Failure::crash, rank, "it " + (signal ? ended_by(*signal) : "exited" + overheard_)};
}

std::optional<Verdict> Watch::verdict(double now, std::optional<int> status) const {
  if (told_) return told_;
  if (status) return after_exit(*status);

  const double to_start = std::max(kDeadlinesToStart * deadline_, kLeastToStart);
  if (const Rank& it = ranks_[quietest()]; now - it.heard > (it.last ? deadline_ : to_start))
    return after_silence(quietest());
  for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
    const Rank& it = ranks_[rank];
    const double allowed = it.last && it.last->is_running ? deadline_ : to_start;
    if (now - it.heard < deadline_ / 2 && it.heard - it.moved > allowed)
      return Verdict{Failure::hang, rank, fmt::format("it made no progress for {} s", allowed)};
  }
  return std::nullopt;
}

Verdict Watch::after_exit(int status) const {
  const std::string how = WIFSIGNALED(status)
                              ? ended_by(WTERMSIG(status))
                              : fmt::format("exited with status {}", WEXITSTATUS(status));
  if (!uses_mpi_) return {Failure::crash, 0, "it " + how + overheard_};
  const std::size_t rank = quietest();
  if (ranks_[rank].plan.is_remote && !WIFSIGNALED(status))
    return {Failure::link, rank, "mpirun cannot reach its host" + overheard_};
  return {Failure::launcher, std::nullopt, "mpirun " + how + overheard_};
}

// Its recorder tells a rank that is not heard from one that has stopped, if the disk is shared.
Verdict Watch::after_silence(std::size_t rank) const {
  const Plan& plan = ranks_[rank].plan;
  const bool lives = calendar_seconds() - read_recording(plan.recorder).last_beat < deadline_ / 2;
  if (lives && plan.is_remote) return {Failure::link, rank, "it runs, but its host is cut off"};
  if (lives && uses_mpi_) return {Failure::launcher, std::nullopt, "mpirun has stopped"};
  return {
      Failure::hang, rank,
      (plan.is_remote ? "it, its host or its link fell silent" : "it fell silent") + overheard_};
}

// mpirun starts no rank until it has reached every host, so a remote one is the likelier.
std::size_t Watch::quietest() const {
  constexpr double kHeadStart = 0.2;
  const auto heard = [](const Rank& it) { return it.heard - (it.plan.is_remote ? kHeadStart : 0); };
  return std::ranges::min_element(ranks_, {}, heard) - ranks_.begin();
}

}  // namespace dtrans::cluster
