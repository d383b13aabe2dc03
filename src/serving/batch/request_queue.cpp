#include "serving/batch/request_queue.h"

#include <algorithm>

namespace dtrans::batch {
namespace {

// Results are written in order, so those that finish ahead of a long request wait in memory.
constexpr std::size_t kMostUnwritten = 4096;

}  // namespace

RequestQueue::RequestQueue(Requests& requests, Journal& journal, Results& results,
                           const Defaults& defaults, TextCodec codec)
    : requests_(requests),
      journal_(journal),
      results_(results),
      defaults_(defaults),
      codec_(std::move(codec)) {
  const std::size_t done = std::min(results.written().lines(), requests.count());
  requests.skip(done);
  recovered_ = journal.recover(done);
  if (!journal.is_new()) journal.add_resume();
}

Progress RequestQueue::progress() const {
  return {"generating", results_.ended(), requests_.count(), Progress::Unit::requests};
}

std::optional<engine::Job> RequestQueue::take() {
  if (!requeued_.empty()) return std::move(requeued_.extract(requeued_.begin()).mapped());
  while (requests_.taken() <
         std::min(requests_.count(), results_.written().lines() + kMostUnwritten)) {
    Request request = requests_.next(defaults_, codec_.encode);
    engine::Job& job = request.job;
    if (!job.error.empty()) {
      results_.add(request, {});
      continue;
    }
    if (const auto kept = recovered_.extract(job.id)) {
      const auto& [tokens, is_checked] = kept.mapped();
      codec_.require_in_vocabulary(tokens);
      job.tokens.insert(job.tokens.end(), tokens.begin(), tokens.end());
      job.unchecked = is_checked ? 0 : tokens.size();
    }
    ids_[job.id] = std::move(request.id);
    return std::move(job);
  }
  return std::nullopt;
}

void RequestQueue::requeue(engine::Job job) {
  job.stop_reason.reset();
  job.error.clear();
  job.slot.reset();
  job.cached = 0;
  const std::uint64_t index = job.id;
  requeued_[index] = std::move(job);
}

void RequestQueue::record(std::span<const engine::Drawn> tokens) {
  journal_.add(tokens);
  new_tokens_ += tokens.size();
}

void RequestQueue::end(engine::Job job) {
  journal_.add_end(job);
  const std::string text = codec_.decode(job);
  std::string id = std::move(ids_.extract(job.id).mapped());
  results_.add({std::move(id), std::move(job)}, text);
}

}  // namespace dtrans::batch
