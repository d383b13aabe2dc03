#include "engine/engine.h"

#include <utility>

#include "base/support/counting.h"
#include "engine/logprobs.h"
#include "engine/paged_kv_cache.h"
#include "engine/sampler.h"
#include "engine/slot_kv_cache.h"

namespace dtrans::engine {
namespace {

// To wait a step costs less than to compute this many positions a second time.
constexpr std::size_t kWorthWaitingFor = 16;

std::unique_ptr<KvCache> make_kv_cache(Device& device, const Config& config) {
  const std::size_t slots = config.batch_size * config.microbatches;
  auto* const paged = dynamic_cast<PagedKv*>(&device);
  if (config.prefix_cache_tokens && paged != nullptr && paged->kv_pages() > 0) {
    const std::size_t kept =
        std::min(*config.prefix_cache_tokens, paged->kv_pages() * kPagePositions);
    return std::make_unique<PagedKvCache>(*paged, slots, divide_up(kept, kPagePositions));
  }
  return std::make_unique<SlotKvCache>(slots, config.prefix_cache_tokens.value_or(0) > 0);
}

}  // namespace

bool Engine::Entry::draws_at(std::size_t position) const {
  return job.max_tokens > 0 && position + 1 + job.unchecked >= job.tokens.size();
}

bool Engine::Entry::reports_at(std::size_t position) const {
  return options.on_logits && position >= options.first_logits;
}

// The logits at a position score the token after it.
bool Engine::Entry::scores_at(std::size_t position) const {
  return job.scores(position + 1) && (position + 1 < job.tokens.size() || draws_at(position));
}

std::span<const Token> Engine::Entry::reusable_prefix() const {
  const std::span<const Token> prefix = job.reusable_prefix();
  return options.on_logits ? prefix.first(std::min(prefix.size(), options.first_logits)) : prefix;
}

Engine::Engine(const compiler::Program& program, Device& device, const Config& config)
    : program_(program), device_(device), config_(config), kv_(make_kv_cache(device, config)) {
  if (program.has_state()) states_.emplace(dynamic_cast<Checkpoints*>(&device));
}

void Engine::submit(Job job, JobOptions options) {
  Entry& entry = waiting_.emplace_back(Entry{std::move(job), std::move(options)});
  entry.computed_before = entry.job.drawn().empty() ? 0 : entry.job.tokens.size() - 1;
  stop_at_limits(entry);
  retire_if_ended(waiting_, std::prev(waiting_.end()));
}

bool Engine::cancel(std::uint64_t id) {
  for (Entries* const list : {&running_, &waiting_}) {
    const auto entry = std::ranges::find(*list, id, [](const Entry& it) { return it.job.id; });
    if (entry == list->end() || entry->job.has_ended()) continue;
    entry->job.stop_reason = StopReason::cancelled;
    retire_if_ended(*list, entry);
    return true;
  }
  return false;
}

StepResult Engine::step(const Monitor& monitor, const Observer& observer) {
  const std::vector<Row> rows = begin_step();
  if (rows.empty()) return take_result();
  Logits logits;
  try {
    logits = step_intact(program_, device_, rows, monitor, observer);
  } catch (...) {
    retire_oldest_step();
    throw;
  }
  return end_step(logits);
}

StepResult Engine::take_result() { return std::exchange(result_, {}); }

const Job* Engine::find(std::uint64_t id) const {
  const auto entry = std::ranges::find(running_, id, [](const Entry& it) { return it.job.id; });
  return entry != running_.end() ? &entry->job : nullptr;
}

Stats Engine::stats() const {
  return {waiting_.size(), running_.size(), rows_, preemptions_, kv_->usage()};
}

// Scheduling.

// No microbatch takes more than its share of the jobs, or a few would keep only one card busy.
std::vector<Row> Engine::begin_step() {
  const std::size_t most_jobs =
      std::min(config_.batch_size, divide_up(size(), config_.microbatches));
  Step step;
  const auto has_room = [&] {
    return step.jobs.size() < most_jobs && step.rows.size() < device_.pass_rows();
  };
  bool has_pages = true;
  for (auto entry = running_.begin(); entry != running_.end() && has_room(); ++entry) {
    if ((entry->steps_in_flight == 0 || (entry->prompt_in_flight && !entry->job.has_ended())) &&
        !schedule(*entry, step))
      has_pages = false;
  }
  while (has_pages && has_room() && admit_next(step)) has_pages = schedule(running_.back(), step);
  if (step.rows.empty()) return {};
  try {
    if (config_.drafting.drafter && has_pages) add_drafts(step);
  } catch (...) {
    for (const auto& [entry, count] : step.jobs) {
      --entry->steps_in_flight;
      entry->prompt_in_flight.reset();
    }
    throw;
  }
  for (const auto& [entry, count] : step.jobs) {
    if (states_) states_->begin(entry->slot);
  }
  return in_flight_.emplace_back(std::move(step)).rows;
}

// The token that fills the context is drawn, but never fed.
std::size_t Engine::end_of(const Entry& entry) const {
  return std::min(entry.job.tokens.size(), program_.context);
}

// A long step would hold up other jobs, and the logits of all its rows would take too much memory.
std::size_t Engine::most_rows(const Entry& entry) const {
  const bool wants_logits = entry.options.on_logits || entry.job.unchecked > 0 ||
                            entry.job.scores(entry.job.prompt_tokens - 1);
  return size() > 1 || wants_logits ? device_.pass_rows() : device_.prompt_rows();
}

Row Engine::row_at(const Entry& entry, std::size_t position, Token token) const {
  Row row{entry.slot, position, token};
  const bool shows_logits = entry.reports_at(position) || entry.scores_at(position);
  if (!shows_logits && !entry.draws_at(position)) return row;
  const std::size_t vocabulary = program_.vocabulary;
  const bool needs_all =
      shows_logits || config_.wants_all_logits || LogitsProcessor::is_needed(entry.job);
  return wanting(row, needs_all ? vocabulary : candidates_for(entry.job.sampling, vocabulary),
                 vocabulary);
}

// Requests that arrive together often start alike. The first computes the prefix for them all.
bool Engine::gains_by_waiting(const Entry& entry, const Step& step) const {
  if (!kv_->shares_while_running()) return false;
  const std::span<const Token> prefix = entry.reusable_prefix();
  const std::size_t worthwhile = kv_->cached(cached_prefix(entry)) + kWorthWaitingFor;
  return std::ranges::any_of(step.jobs, [&](const auto& scheduled) {
    const Entry& other = *scheduled.first;
    const std::size_t shared = common_prefix(other.job.tokens, prefix);
    if (!states_) return shared >= worthwhile;
    return std::ranges::any_of(other.checkpoints, [&](std::size_t position) {
      return position > other.computed && position >= worthwhile && position <= shared;
    });
  });
}

// KV pages are of no use past the last state that is kept.
std::span<const Token> Engine::cached_prefix(const Entry& entry) const {
  const std::span<const Token> prefix = entry.reusable_prefix();
  return states_ ? prefix.first(states_->longest(prefix.first(kv_->cached(prefix)))) : prefix;
}

// Other prompts are likely to diverge from this one where an earlier one did, where the next does,
// and near its end, which a chat template may write differently in the next turn.
void Engine::plan_checkpoints(Entry& entry) const {
  constexpr std::size_t kPromptEnd = 8;
  const Job& job = entry.job;
  if (!states_ || !states_->has_checkpoints() ||
      (!job.slot && config_.prefix_cache_tokens.value_or(0) == 0))
    return;
  entry.checkpoints = {
      job.prompt_tokens - std::min(job.prompt_tokens, kPromptEnd),
      job.slot ? 0 : kv_->cached(entry.reusable_prefix()),
      waiting_.size() > 1
          ? common_prefix(job.tokens, std::next(waiting_.begin())->reusable_prefix())
          : 0};
  for (std::size_t& position : entry.checkpoints) position -= position % kPagePositions;
}

bool Engine::admit_next(const Step& step) {
  if (waiting_.empty() || running_.size() == config_.batch_size * config_.microbatches)
    return false;
  Entry& entry = waiting_.front();
  Job& job = entry.job;
  if (gains_by_waiting(entry, step)) return false;
  plan_checkpoints(entry);
  const std::optional<KvCache::Lease> lease =
      job.slot ? KvCache::Lease{*job.slot, job.cached}
               : kv_->acquire(cached_prefix(entry), end_of(entry));
  if (!lease) return false;
  entry.slot = lease->slot;
  entry.computed = lease->cached;
  entry.has_own_state = false;
  restore_state(entry);
  if (!std::exchange(entry.has_started, true) && !job.slot) job.cached = entry.computed;
  // Equal chunks, since a short last one would read all the weights for only a few rows.
  entry.chunk_rows = equal_share(end_of(entry) - entry.computed, most_rows(entry));
  running_.splice(running_.end(), waiting_, waiting_.begin());
  return true;
}

void Engine::restore_state(Entry& entry) {
  if (!states_ || std::exchange(entry.has_own_state, true)) return;
  const std::size_t wanted = entry.computed;
  entry.computed = states_->resume(entry.slot, std::span(entry.job.tokens).first(wanted));
  if (entry.computed == wanted) return;
  entry.computed_before = std::max(entry.computed_before, wanted);
  entry.chunk_rows = device_.pass_rows();
}

// False if pages were short.
bool Engine::schedule(Entry& entry, Step& step) {
  if (entry.steps_in_flight == 0) restore_state(entry);
  const std::size_t first = entry.prompt_in_flight.value_or(entry.computed);
  const std::size_t rows = std::min(entry.chunk_rows, most_rows(entry) - step.rows.size());
  std::size_t wanted_end = std::min(first + rows, end_of(entry));
  for (const std::size_t position : entry.checkpoints) {
    if (position > first) wanted_end = std::min(wanted_end, position);
  }
  std::size_t end = kv_->reserve(entry.slot, wanted_end);
  const bool had_pages = end == wanted_end;
  while (end == first && preempt_younger_than(entry)) end = kv_->reserve(entry.slot, wanted_end);
  if (end == first) return false;

  bool may_go_on = end < end_of(entry);
  for (std::size_t position = first; position < end; ++position) {
    step.rows.push_back(row_at(entry, position, entry.job.tokens[position]));
    may_go_on = may_go_on && !step.rows.back().wants_logits();
  }
  step.jobs.emplace_back(&entry, end - first);
  ++entry.steps_in_flight;
  entry.prompt_in_flight = may_go_on ? std::optional(end) : std::nullopt;
  entry.has_own_state = false;
  entry.drafted = 0;
  return had_pages;
}

// The pages hold a whole context, so the oldest job can always go on.
bool Engine::preempt_younger_than(const Entry& entry) {
  Entry& youngest = running_.back();
  if (&youngest == &entry || youngest.steps_in_flight > 0) return false;
  kv_->release(youngest.slot);
  youngest.computed_before = std::max(youngest.computed_before, youngest.computed);
  waiting_.splice(waiting_.begin(), running_, std::prev(running_.end()));
  ++preemptions_;
  return true;
}

// Speculation.

// Only a job whose one row is its last new token has a draft.
std::size_t Engine::longest_draft(const Entry& entry) const {
  const Job& job = entry.job;
  if (job.drawn().empty() || job.unchecked > 0 || entry.computed + 1 != job.tokens.size() ||
      job.drawn().size() >= job.max_tokens)
    return 0;
  const std::size_t most =
      std::min({config_.drafting.most_tokens, job.max_tokens - job.drawn().size() - 1,
                program_.context - job.tokens.size()});
  const bool needs_undoing = states_ && (device_.max_rollback() > 0 || !states_->has_checkpoints());
  return needs_undoing ? std::min(most, device_.max_rollback()) : most;
}

// A wrong guess spoils a state that the device cannot take back, so that is saved first.
void Engine::add_drafts(Step& step) {
  RowBudget budget(step.rows.size(), device_.free_rows(), device_.pass_rows());
  std::vector<Row> rows;
  std::span<const Row> unread = step.rows;
  for (auto& [entry, count] : step.jobs) {
    rows.insert(rows.end(), unread.begin(), unread.begin() + static_cast<std::ptrdiff_t>(count));
    unread = unread.subspan(count);
    const std::size_t most = longest_draft(*entry);
    if (most == 0) continue;

    budget.allow(most);
    const std::vector<Token> draft =
        config_.drafting.drafter->draft(entry->job, entry->slot, budget);
    const std::size_t first = entry->job.tokens.size();
    entry->drafted = kv_->reserve(entry->slot, first + draft.size()) - first;
    for (std::size_t index = 0; index < entry->drafted; ++index)
      rows.push_back(row_at(*entry, first + index, draft[index]));
    count += entry->drafted;
    if (states_ && entry->drafted > 0 && device_.max_rollback() == 0)
      states_->save_before_draft(entry->slot);
  }
  step.rows = std::move(rows);
}

// Sampling and stopping.

// If a callback throws, the jobs after it keep their place, and their rows are computed again.
StepResult Engine::end_step(const Logits& logits) {
  try {
    std::span<const Row> rows = in_flight_.front().rows;
    std::span<const RowLogits> unread = logits;
    for (const auto& [entry, count] : in_flight_.front().jobs) {
      const auto wanted = std::ranges::count_if(rows.first(count), &Row::wants_logits);
      collect(*entry, rows.first(count), unread.first(wanted));
      keep_state(*entry, rows[count - 1].position + 1);
      rows = rows.subspan(count);
      unread = unread.subspan(wanted);
    }
  } catch (...) {
    retire_oldest_step();
    throw;
  }
  retire_oldest_step();
  return take_result();
}

void Engine::collect(Entry& entry, std::span<const Row> rows, std::span<const RowLogits> logits) {
  rows_ += rows.size();
  result_.rows += rows.size();
  result_.repeated_rows += std::ranges::count_if(
      rows, [&](const Row& row) { return row.position < entry.computed_before; });
  result_.drafted += entry.drafted;
  auto next = logits.begin();
  for (const Row& row : rows) {
    if (entry.job.has_ended()) return;
    if (&row >= rows.last(entry.drafted).data()) {
      if (row.token != entry.job.tokens.back()) return;
      ++result_.accepted;
    }
    const RowLogits found = row.wants_logits() ? *next++ : RowLogits();
    if (entry.reports_at(row.position)) {
      entry.options.on_logits(row.position, found.values);
      entry.options.first_logits = row.position + 1;
      if (entry.job.has_ended()) return;
    }
    entry.computed = row.position + 1;
    bool goes_on = false;
    try {
      goes_on = !entry.draws_at(row.position) || draw(entry, found);
      score(entry.job, entry.computed, found.values);
    } catch (const Error& error) {
      entry.job.error = error.what();
      entry.job.error_kind = error.kind();
    }
    stop_at_limits(entry);
    if (!goes_on && entry.drafted == 0) return;
  }
}

// True if the token was the next of a draft. If not, the job's later rows had the wrong tokens.
bool Engine::draw(Entry& entry, const RowLogits& logits) {
  Job& job = entry.job;
  const std::size_t position = entry.computed;
  const std::optional<Token> token = choose(entry, logits);
  if (position < job.tokens.size() && job.tokens[position] == token) {
    --job.unchecked;
    return true;
  }
  job.tokens.resize(position);
  job.unchecked = 0;
  if (!token || std::ranges::count(job.eos, *token) > 0) {
    job.stop_reason = StopReason::eos;
  } else {
    result_.drawn.push_back({job.id, static_cast<std::uint32_t>(job.drawn().size()), *token});
    job.tokens.push_back(*token);
  }
  return false;
}

// Null at the end of a grammar.
std::optional<Token> Engine::choose(Entry& entry, const RowLogits& logits) {
  const Job& job = entry.job;
  const std::size_t position = entry.computed;
  if (!LogitsProcessor::is_needed(job))
    return sample(logits, program_.vocabulary, job.sampling, position);
  processed_.assign(logits.values.begin(), logits.values.end());
  if (!entry.processor.apply(job, position, config_.vocabulary, processed_)) return std::nullopt;
  return dtrans::sample(processed_, job.sampling, position);
}

void Engine::score(Job& job, std::size_t position, std::span<const float> logits) {
  if (!job.scores(position) || position >= job.tokens.size()) return;
  const Logprobs found = logprobs_of(logits, job.tokens[position], job.top_logprobs.value_or(0));
  result_.scored.push_back({job.id, job.logprobs.size(), found});
  job.logprobs.push_back(found);
}

// Each token is checked as it is drawn, so a stop string can only end within the last.
bool Engine::has_spelt_a_stop(const Job& job) const {
  const std::span<const Token> drawn = job.drawn();
  if (job.stop.empty() || drawn.empty()) return false;
  std::string tail(config_.vocabulary->bytes_of(drawn.back()));
  const std::size_t enough =
      tail.size() + std::ranges::max_element(job.stop, {}, &std::string::size)->size();
  for (std::size_t i = drawn.size() - 1; i-- > 0 && tail.size() < enough;)
    tail.insert(0, config_.vocabulary->bytes_of(drawn[i]));
  return std::ranges::any_of(
      job.stop, [&](const std::string& stop) { return tail.find(stop) != std::string::npos; });
}

void Engine::stop_at_limits(Entry& entry) const {
  Job& job = entry.job;
  const bool is_still_scoring =
      job.scores(job.tokens.size() - 1) ||
      (job.max_tokens == 0 && entry.options.on_logits && entry.computed < job.tokens.size());
  if (job.has_ended() || job.unchecked > 0 || is_still_scoring) return;
  if (job.tokens.size() > program_.context) job.stop_reason = StopReason::context;
  if (job.drawn().size() >= job.max_tokens) job.stop_reason = StopReason::length;
  if (has_spelt_a_stop(job)) job.stop_reason = StopReason::stop;
}

// The device has stepped the rows up to `end`. Those after a draft's first wrong token spoil the
// state, unless the device can take them back.
void Engine::keep_state(Entry& entry, std::size_t end) {
  if (entry.drafted > 0 && device_.max_rollback() > 0)
    end = std::max(entry.computed, end - entry.drafted);
  if (!states_ || entry.computed != end || entry.steps_in_flight > 1) return;
  states_->commit(entry.slot, std::span(entry.job.tokens).first(end));
  entry.has_own_state = true;
  const bool gives_up_slot = entry.job.has_ended() && !entry.job.slot && !entry.checkpoints.empty();
  if (gives_up_slot || std::ranges::count(entry.checkpoints, end) > 0) states_->save(entry.slot);
}

void Engine::retire_oldest_step() {
  for (const auto& [entry, count] : in_flight_.front().jobs) {
    if (--entry->steps_in_flight == 0) entry->prompt_in_flight.reset();
    if (!entry->job.slot)
      kv_->commit(entry->slot, std::span(entry->job.tokens).first(entry->computed));
  }
  in_flight_.pop_front();
  for (auto entry = running_.begin(); entry != running_.end();) retire_if_ended(running_, entry++);
}

// A job in flight keeps its slot until the device has finished with it.
void Engine::retire_if_ended(Entries& list, Entries::iterator entry) {
  if (!entry->job.has_ended() || entry->steps_in_flight > 0) return;
  if (&list == &running_ && !entry->job.slot) kv_->release(entry->slot);
  if (config_.drafting.drafter) config_.drafting.drafter->remember(entry->job);
  result_.ended.push_back(std::move(entry->job));
  list.erase(entry);
}

}  // namespace dtrans::engine
