#include "serving/cluster/assignments.h"

#include <algorithm>

namespace dtrans::cluster {

std::vector<engine::Job> Assignments::begin(std::optional<std::size_t> slots) {
  slot_count_ = slots.value_or(0);
  if (!slots) slots_.reset();
  if (slots && !slots_) slots_.emplace(*slots, reuses_prefixes_);
  std::vector<engine::Job> jobs;
  for (const auto& [index, assigned] : assigned_) {
    if (!assigned.job.has_ended()) jobs.push_back(assigned.job);
  }
  return jobs;
}

std::vector<engine::Job> Assignments::take(std::size_t most) {
  std::vector<engine::Job> jobs;
  while (running() < most && !(slots_ && size() == slot_count_)) {
    std::optional<engine::Job> job = queue_.take();
    if (!job) break;
    if (const auto lease = slots_ ? slots_->acquire(job->reusable_prefix(), 0) : std::nullopt) {
      job->slot = lease->slot;
      job->cached = lease->cached;
    }
    assigned_[job->id] = {*job, job->drawn().size() - job->unchecked, job->cached};
    jobs.push_back(*job);
  }
  return jobs;
}

std::vector<std::uint64_t> Assignments::cancelled() const {
  std::vector<std::uint64_t> ids;
  for (const auto& [id, assigned] : assigned_) {
    if (!assigned.job.has_ended() && queue_.is_cancelled(id)) ids.push_back(id);
  }
  return ids;
}

void Assignments::apply_report(PassReport report) {
  queue_.record(report.drawn);
  queue_.on_cycles(report.cycles);
  for (engine::Scored& scored : report.scored) {
    std::vector<Logprobs>& all = assigned_.at(scored.job).job.logprobs;
    all.resize(scored.index);
    all.push_back(std::move(scored.logprobs));
  }
  for (const engine::Drawn& drawn : report.drawn) {
    engine::Job& job = assigned_.at(drawn.job).job;
    job.tokens.resize(job.prompt_tokens + drawn.ordinal);
    job.cached = job.tokens.size();
    job.unchecked = 0;
    if (slots_ && job.slot) slots_->commit(*job.slot, job.tokens);
    job.tokens.push_back(drawn.token);
    unverified_.push_back({report.pass, drawn});
  }
  for (engine::Job& job : report.ended) {
    ended_.emplace_back(report.pass, job.id);
    engine::Job& kept = assigned_.at(job.id).job;
    kept = std::move(job);
  }
  settle(report.checked);
}

void Assignments::settle(std::uint64_t checked) {
  for (; !unverified_.empty() && unverified_.front().pass <= checked; unverified_.pop_front()) {
    const engine::Drawn& drawn = unverified_.front().drawn;
    Assigned& assigned = assigned_.at(drawn.job);
    assigned.verified = drawn.ordinal + 1;
    queue_.confirm(assigned.job, assigned.verified);
  }
  for (; !ended_.empty() && ended_.front().first <= checked; ended_.pop_front()) {
    Assigned assigned = std::move(assigned_.extract(ended_.front().second).mapped());
    if (slots_ && assigned.job.slot) {
      slots_->release(*assigned.job.slot);
      assigned.job.cached = assigned.reused;
    }
    queue_.end(std::move(assigned.job));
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
    engine::Job& job = assigned.job;
    job.mark_unchecked_after(assigned.verified);
    job.stop_reason.reset();
    job.error.clear();
    job.slot.reset();
    job.cached = 0;
    queue_.requeue(std::move(job));
  }
  slots_.reset();
  assigned_.clear();
  unverified_.clear();
  ended_.clear();
}

}  // namespace dtrans::cluster
