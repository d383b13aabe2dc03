#include "runtime/batcher.h"

#include <algorithm>

#include "dtrans/error.h"

namespace dtrans::runtime {
namespace {

bool has_ended(const Job& job) { return job.stop_reason || !job.error.empty(); }

}  // namespace

void Batcher::add(Job job) {
  std::size_t slot = 0;
  while (std::ranges::find(running_, slot, &Running::slot) != running_.end()) ++slot;
  stop_at_limits(job);
  const std::size_t fed_before = job.drawn().empty() ? 0 : job.tokens.size() - 1;
  running_.push_back({std::move(job), slot, 0, fed_before});
}

void Batcher::stop_at_limits(Job& job) const {
  if (job.tokens.size() > context_) job.stop_reason = StopReason::context;
  if (job.drawn().size() >= job.max_tokens) job.stop_reason = StopReason::length;
}

void Batcher::draw(Job& job, std::span<const float> logits, Pass& pass) const {
  try {
    const Token token = sample(logits, job.sampling, job.tokens.size());
    if (std::ranges::find(eos_, token) != eos_.end()) {
      job.stop_reason = StopReason::eos;
      return;
    }
    pass.drawn.push_back({job.index, static_cast<std::uint32_t>(job.drawn().size()), token});
    job.tokens.push_back(token);
    stop_at_limits(job);
  } catch (const Error& error) {
    job.error = error.what();
  }
}

// Older jobs come first, so those that are generating never wait for a newer one's prompt.
Batcher::Pass Batcher::step(const Monitor& monitor) {
  std::vector<Row> rows;
  std::vector<Job*> drawing;
  double repeated = 0;
  for (auto& [job, slot, fed, fed_before] : running_) {
    for (; !has_ended(job) && fed < job.tokens.size() && rows.size() < device_.pass_rows(); ++fed) {
      rows.push_back({slot, fed, job.tokens[fed], fed + 1 == job.tokens.size()});
      if (rows.back().wants_logits) drawing.push_back(&job);
      if (fed < fed_before) ++repeated;
    }
  }

  Pass pass;
  if (!rows.empty()) {
    const Logits logits = device_.step(rows, monitor);
    for (std::size_t i = 0; i < drawing.size(); ++i) draw(*drawing[i], logits[i], pass);
    pass.new_share = 1 - repeated / static_cast<double>(rows.size());
  }
  for (auto at = running_.begin(); at != running_.end();) {
    if (has_ended(at->job)) {
      pass.ended.push_back(std::move(at->job));
      at = running_.erase(at);
    } else {
      ++at;
    }
  }
  return pass;
}

}  // namespace dtrans::runtime
