#include "serving/batch/ledger.h"

#include <algorithm>

namespace dtrans::batch {
namespace {

// How far the work may run past a long request, since what it ends must wait in memory.
constexpr std::size_t kMostUnwritten = 4096;

}  // namespace

Ledger::Ledger(Requests& requests, Journal& journal, Results& results, const Defaults& defaults,
               Language language)
    : requests_(requests),
      journal_(journal),
      results_(results),
      defaults_(defaults),
      language_(std::move(language)) {
  const std::size_t done = std::min(results.written().lines(), requests.count());
  requests.skip(done);
  kept_ = journal.recover(done);
  if (!journal.is_new()) journal.add_resume();
}

Progress Ledger::progress() const {
  return {"generating", results_.ended(), requests_.count(), Progress::Unit::requests};
}

std::optional<engine::Job> Ledger::take() {
  if (!given_back_.empty()) return std::move(given_back_.extract(given_back_.begin()).mapped());
  while (requests_.taken() <
         std::min(requests_.count(), results_.written().lines() + kMostUnwritten)) {
    Request request = requests_.next(defaults_, language_.encode);
    engine::Job& job = request.job;
    if (!job.error.empty()) {
      results_.add(request, {});
      continue;
    }
    if (const auto kept = kept_.extract(job.index)) {
      const auto& [tokens, is_checked] = kept.mapped();
      language_.require_in_vocabulary(tokens);
      job.tokens.insert(job.tokens.end(), tokens.begin(), tokens.end());
      job.unchecked = is_checked ? 0 : tokens.size();
    }
    ids_[job.index] = std::move(request.id);
    return std::move(job);
  }
  return std::nullopt;
}

void Ledger::give_back(engine::Job job) {
  job.stop_reason.reset();
  job.error.clear();
  job.slot.reset();
  job.cached = 0;
  const std::uint64_t index = job.index;
  given_back_[index] = std::move(job);
}

void Ledger::record(std::span<const engine::Drawn> tokens) {
  journal_.add(tokens);
  new_tokens_ += tokens.size();
}

void Ledger::end(engine::Job job) {
  journal_.add_end(job);
  const std::string text = language_.decode(job);
  std::string id = std::move(ids_.extract(job.index).mapped());
  results_.add({std::move(id), std::move(job)}, text);
}

}  // namespace dtrans::batch
