#include "serving/cluster/assignments.h"

#include <algorithm>

namespace dtrans::cluster {
std::vector<engine::Job> Assignments::begin(std::optional<std::size_t> slots) {
  std::set<std::size_t> free;
  while (free.size() < slots.value_or(0)) free.insert(free.size());
  std::vector<engine::Job> jobs;
  for (const auto& [index, open] : open_) {
    free.erase(open.job.slot.value_or(0));
    if (!open.job.stop_reason && open.job.error.empty()) jobs.push_back(open.job);
  }
  free_slots_ = slots ? std::optional(free) : std::nullopt;
  return jobs;
}

std::vector<engine::Job> Assignments::take(std::size_t most) {
  std::vector<engine::Job> jobs;
  while (running() < most && !(free_slots_ && free_slots_->empty())) {
    std::optional<engine::Job> job = ledger_.take();
    if (!job) break;
    if (free_slots_) job->slot = free_slots_->extract(free_slots_->begin()).value();
    open_[job->index] = {*job, job->drawn().size() - job->unchecked};
    jobs.push_back(*job);
  }
  return jobs;
}

void Assignments::settle(Report report) {
  ledger_.record(report.drawn);
  for (const engine::Drawn& drawn : report.drawn) {
    engine::Job& job = open_.at(drawn.job).job;
    job.tokens.resize(job.prompt_tokens + drawn.ordinal);
    job.cached = job.tokens.size();
    job.unchecked = 0;
    job.tokens.push_back(drawn.token);
    uncleared_.push_back({report.pass, drawn});
  }
  for (engine::Job& job : report.ended) {
    ended_.emplace_back(report.pass, job.index);
    engine::Job& kept = open_.at(job.index).job;
    kept = std::move(job);
  }

  for (; !uncleared_.empty() && uncleared_.front().pass <= report.checked; uncleared_.pop_front()) {
    const engine::Drawn& drawn = uncleared_.front().drawn;
    Open& open = open_.at(drawn.job);
    open.cleared = drawn.ordinal + 1;
  }
  for (; !ended_.empty() && ended_.front().first <= report.checked; ended_.pop_front()) {
    engine::Job job = std::move(open_.extract(ended_.front().second).mapped().job);
    if (free_slots_ && job.slot) free_slots_->insert(*job.slot);
    ledger_.end(std::move(job));
  }
}

// Ranks that keep their caches have no weights of their own: the next launch maps the same pages,
// so its first sweep clears the passes of this one.
void Assignments::carry_over() {
  for (Made& made : uncleared_) made.pass = 1;
  for (auto& [pass, index] : ended_) pass = 1;
}

void Assignments::give_back() {
  for (auto& [index, open] : open_) {
    open.job.unchecked = open.job.drawn().size() - open.cleared;
    ledger_.give_back(std::move(open.job));
  }
  open_.clear();
  uncleared_.clear();
  ended_.clear();
}

}  // namespace dtrans::cluster
