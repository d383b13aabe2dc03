#include "engine/batcher.h"

#include <algorithm>

#include "dtrans/error.h"

namespace dtrans::engine {
namespace {

bool has_ended(const Job& job) { return job.stop_reason || !job.error.empty(); }

}  // namespace

void Batcher::add(Job job) {
  std::size_t slot = room_.first_slot;
  while (std::ranges::find(running_, slot, &Running::slot) != running_.end()) ++slot;
  stop_at_limits(job);
  const std::size_t fed_before = job.drawn().empty() ? 0 : job.tokens.size() - 1;
  slot = job.slot.value_or(slot);
  const std::size_t fed = job.cached;
  running_.push_back({std::move(job), slot, fed, fed_before});
}

void Batcher::stop_at_limits(Job& job) const {
  if (job.unchecked > 0) return;
  if (job.tokens.size() > room_.context) job.stop_reason = StopReason::context;
  if (job.drawn().size() >= job.max_tokens) job.stop_reason = StopReason::length;
}

void Batcher::draw(const Wanted& wanted, std::span<const float> logits, Pass& pass) const {
  Job& job = wanted.by->job;
  const std::size_t position = wanted.position;
  // Its row is stale if an earlier one in this pass has replaced a token.
  if (has_ended(job) || position > wanted.by->fed) return;
  try {
    const Token token = sample(logits, job.sampling, position);
    if (position < job.tokens.size() && job.tokens[position] == token) {
      --job.unchecked;
    } else {
      job.tokens.resize(position);
      job.unchecked = 0;
      wanted.by->fed = position;
      if (std::ranges::find(eos_, token) != eos_.end()) {
        job.stop_reason = StopReason::eos;
        return;
      }
      pass.drawn.push_back({job.index, static_cast<std::uint32_t>(job.drawn().size()), token});
      job.tokens.push_back(token);
    }
    stop_at_limits(job);
  } catch (const Error& error) {
    job.error = error.what();
  }
}

// Older jobs come first, so those that are generating never wait for a newer one's prompt.
std::vector<Row> Batcher::plan() {
  std::vector<Row> rows;
  double repeated = 0;
  for (Running& running : running_) {
    auto& [job, slot, fed, fed_before] = running;
    const std::size_t end = std::min(job.tokens.size(), room_.context);
    for (; !has_ended(job) && fed < end && rows.size() < room_.pass_rows; ++fed) {
      rows.push_back({slot, fed, job.tokens[fed], fed + 1 + job.unchecked >= job.tokens.size()});
      if (rows.back().wants_logits) wanted_.push_back({&running, fed + 1});
      if (fed < fed_before) ++repeated;
    }
  }
  new_share_ = rows.empty() ? 1 : 1 - repeated / static_cast<double>(rows.size());
  return rows;
}

Batcher::Pass Batcher::finish(const Logits& logits) {
  Pass pass{.drawn = {}, .ended = {}, .new_share = new_share_};
  for (std::size_t i = 0; i < wanted_.size(); ++i) draw(wanted_[i], logits[i], pass);
  wanted_.clear();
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

}  // namespace dtrans::engine
