#include "cluster/assignments.h"

#include <algorithm>

namespace dtrans::cluster {
std::vector<runtime::Job> Assignments::take(std::size_t most) {
  std::vector<runtime::Job> jobs;
  while (running() < most) {
    const std::optional<runtime::Job> job = ledger_.take();
    if (!job) break;
    open_[job->index] = {*job, job->drawn().size() - job->unchecked};
    jobs.push_back(*job);
  }
  return jobs;
}

void Assignments::settle(Report report) {
  ledger_.record(report.drawn);
  for (const runtime::Drawn& drawn : report.drawn) {
    runtime::Job& job = open_.at(drawn.job).job;
    job.tokens.resize(job.prompt_tokens + drawn.ordinal);
    job.tokens.push_back(drawn.token);
    uncleared_.push_back({report.pass, drawn});
  }
  for (runtime::Job& job : report.ended) {
    ended_.emplace_back(report.pass, job.index);
    runtime::Job& kept = open_.at(job.index).job;
    kept = std::move(job);
  }

  for (; !uncleared_.empty() && uncleared_.front().pass <= report.checked; uncleared_.pop_front())
    open_.at(uncleared_.front().drawn.job).cleared = uncleared_.front().drawn.ordinal + 1;
  for (; !ended_.empty() && ended_.front().first <= report.checked; ended_.pop_front())
    ledger_.end(std::move(open_.extract(ended_.front().second).mapped().job));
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
