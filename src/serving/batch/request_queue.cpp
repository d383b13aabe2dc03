#include "serving/batch/request_queue.h"

#include <algorithm>
#include <utility>

#include "base/support/fail.h"
#include "base/support/utf8.h"
#include "serving/batch/result_line.h"

namespace dtrans::batch {
namespace {

// Results are written in order, so those that finish ahead of a long request wait in memory.
constexpr std::size_t kMostUnwritten = 4096;

}  // namespace

RequestQueue::RequestQueue(Requests& requests, Journal& journal, Results& results,
                           const loader::LoadedModel& model, const openai::RequestReader& reader,
                           const Monitor& monitor)
    : requests_(requests),
      journal_(journal),
      results_(results),
      model_(model),
      reader_(reader),
      monitor_(monitor) {
  const std::size_t done = std::min(results.written().lines(), requests.count());
  requests.skip(done);
  recovered_ = journal.recover(done);
  if (!journal.is_new()) journal.add_resume();
}

std::size_t RequestQueue::left() const {
  return requests_.count() - std::min(results_.ended(), requests_.count()) + extra_jobs_;
}

void RequestQueue::report_progress() const {
  report(monitor_, {"generating", results_.ended(), requests_.count(), Progress::Unit::requests});
}

std::optional<engine::Job> RequestQueue::take() {
  while (unassigned_.empty()) {
    if (requests_.taken() >=
        std::min(requests_.count(), results_.written().lines() + kMostUnwritten))
      return std::nullopt;
    open(requests_.next(reader_, journal_.seed()));
  }
  return std::move(unassigned_.extract(unassigned_.begin()).mapped());
}

void RequestQueue::open(Request request) {
  if (!request.ignored_key.empty() && !std::exchange(has_remarked_on_keys_, true)) {
    notify(monitor_, fmt::format("request {} has the key {}, which is ignored, as are any others "
                                 "that dtrans does not know",
                                 request.index + 1, quote(request.ignored_key)));
  }
  if (!request.error.empty()) {
    write_result(request);
    return;
  }
  const std::size_t jobs = request.asked.jobs.size();
  for (std::uint64_t choice = 0; choice < jobs; ++choice) {
    engine::Job job = request.asked.jobs[choice];
    job.id = request.index | choice << kChoiceShift;
    if (const auto kept = recovered_.extract(job.id)) {
      const auto& [tokens, is_checked] = kept.mapped();
      engine::require_in_vocabulary(model_.program, tokens);
      job.tokens.insert(job.tokens.end(), tokens.begin(), tokens.end());
      job.unchecked = is_checked ? 0 : tokens.size();
    }
    requeue(std::move(job));
  }
  extra_jobs_ += jobs - 1;
  const std::uint64_t index = request.index;
  open_[index] = {std::move(request), jobs};
}

void RequestQueue::requeue(engine::Job job) {
  const std::uint64_t id = job.id;
  unassigned_[id] = std::move(job);
}

void RequestQueue::record(std::span<const engine::Drawn> tokens) {
  journal_.add(tokens);
  new_tokens_ += tokens.size();
}

void RequestQueue::end(engine::Job job) {
  journal_.add_end(job);
  const auto found = open_.find(request_of(job.id));
  auto& [request, jobs_left] = found->second;
  if (!job.error.empty()) request.error = job.error;
  const std::uint64_t choice = job.id >> kChoiceShift;
  request.asked.jobs[choice] = std::move(job);
  if (--jobs_left > 0) {
    --extra_jobs_;
    return;
  }
  write_result(request);
  open_.erase(found);
}

void RequestQueue::write_result(const Request& request) {
  results_.add(request.index, result_line(model_, request, journal_.date()),
               !request.error.empty());
}

}  // namespace dtrans::batch
