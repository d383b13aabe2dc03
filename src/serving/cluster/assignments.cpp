#include "serving/cluster/assignments.h"

#include <algorithm>

namespace dtrans::cluster {
std::vector<engine::Job> Assignments::begin(std::optional<std::size_t> slots) {
  std::set<std::size_t> free;
  while (free.size() < slots.value_or(0)) free.insert(free.size());
  std::vector<engine::Job> jobs;
  for (const auto& [index, assigned] : assigned_) {
    free.erase(assigned.job.slot.value_or(0));
    if (!assigned.job.has_ended()) jobs.push_back(assigned.job);
  }
  free_slots_ = slots ? std::optional(free) : std::nullopt;
  return jobs;
}

std::vector<engine::Job> Assignments::take(std::size_t most) {
  std::vector<engine::Job> jobs;
  while (running() < most && !(free_slots_ && free_slots_->empty())) {
    std::optional<engine::Job> job = queue_.take();
    if (!job) break;
    if (free_slots_) job->slot = free_slots_->extract(free_slots_->begin()).value();
    assigned_[job->id] = {*job, job->drawn().size() - job->unchecked};
    jobs.push_back(*job);
  }
  return jobs;
}

void Assignments::apply_report(PassReport report) {
  queue_.record(report.drawn);
  for (const engine::Drawn& drawn : report.drawn) {
    engine::Job& job = assigned_.at(drawn.job).job;
    job.tokens.resize(job.prompt_tokens + drawn.ordinal);
    job.cached = job.tokens.size();
    job.unchecked = 0;
    job.tokens.push_back(drawn.token);
    unverified_.push_back({report.pass, drawn});
  }
  for (engine::Job& job : report.ended) {
    ended_.emplace_back(report.pass, job.id);
    engine::Job& kept = assigned_.at(job.id).job;
    kept = std::move(job);
  }

  for (; !unverified_.empty() && unverified_.front().pass <= report.checked;
       unverified_.pop_front()) {
    const engine::Drawn& drawn = unverified_.front().drawn;
    Assigned& assigned = assigned_.at(drawn.job);
    assigned.verified = drawn.ordinal + 1;
  }
  for (; !ended_.empty() && ended_.front().first <= report.checked; ended_.pop_front()) {
    engine::Job job = std::move(assigned_.extract(ended_.front().second).mapped().job);
    if (free_slots_ && job.slot) free_slots_->insert(*job.slot);
    queue_.end(std::move(job));
  }
}

// Ranks with persistent caches share their weights' pages with the next launch, so its first sweep
// of the checksums also verifies the passes of this launch.
void Assignments::carry_over() {
  for (UnverifiedToken& token : unverified_) token.pass = 1;
  for (auto& [pass, index] : ended_) pass = 1;
}

void Assignments::requeue() {
  for (auto& [index, assigned] : assigned_) {
    assigned.job.unchecked = assigned.job.drawn().size() - assigned.verified;
    queue_.requeue(std::move(assigned.job));
  }
  assigned_.clear();
  unverified_.clear();
  ended_.clear();
}

}  // namespace dtrans::cluster
