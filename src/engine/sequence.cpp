#include "engine/sequence.h"

#include "base/support/clock.h"
#include "base/support/digest.h"
#include "base/support/fail.h"
#include "engine/cycle_counter.h"
#include "engine/sampler.h"

namespace dtrans::engine {
namespace {

// However a call ends, its job does not outlive it: the job's callback refers to the call's locals.
class JobScope {
 public:
  explicit JobScope(Engine& engine) : engine_(engine) {}
  JobScope(const JobScope&) = delete;
  JobScope& operator=(const JobScope&) = delete;
  ~JobScope() {
    engine_.cancel(Job().id);
    engine_.take_result();
  }

 private:
  Engine& engine_;
};

}  // namespace

std::span<const float> Sequence::feed(std::span<const Token> tokens, const Monitor& monitor,
                                      const Observer& observer) {
  const JobScope scope(engine_);
  std::span<const float> last;
  const auto keep = [&](std::size_t /*position*/, std::span<const float> it) { last = it; };
  prefill(job_with(tokens), {.on_logits = keep, .first_logits = position() + tokens.size() - 1},
          monitor, observer);
  return last;
}

void Sequence::feed_each(std::span<const Token> tokens, const Session::LogitsCallback& on_logits,
                         const Monitor& monitor) {
  if (!on_logits) fail(ErrorKind::invalid_argument, "feed_each needs a callback");
  const JobScope scope(engine_);
  const std::size_t first = position();
  const auto tell = [&](std::size_t at, std::span<const float> it) { on_logits(at - first, it); };
  prefill(job_with(tokens), {.on_logits = tell, .first_logits = first}, monitor);
}

void Sequence::rewind(std::size_t position) {
  if (position > tokens_.size()) {
    fail(ErrorKind::invalid_argument, "cannot rewind to position {} from {}", position,
         tokens_.size());
  }
  tokens_.resize(position);
}

Generation Sequence::generate(std::span<const Token> prompt, const GenerateOptions& options) {
  require_valid(options.sampling);
  const JobScope scope(engine_);
  Generation result;
  Digest digest;
  Job job = job_with(prompt);
  job.max_tokens = options.max_tokens;
  job.sampling = options.sampling;
  if (!options.ignore_eos) job.eos = options.more_eos;
  apply_decoding(options.decoding, program_, vocabulary_, job);
  JobOptions callback{.first_logits = position() + prompt.size() - 1};
  // A job that draws nothing has its prompt computed only if it has a callback.
  if (options.computes_digest || options.max_tokens == 0) {
    callback.on_logits = [&](std::size_t /*position*/, std::span<const float> logits) {
      if (options.max_tokens > 0) digest.add(std::as_bytes(logits));
    };
  }

  take_report(*device_);  // Discards the cycles of what was fed before.
  const Clock::time_point start = Clock::now();
  try {
    StepResult first = prefill(std::move(job), std::move(callback), options.monitor);
    result.prefill_seconds = seconds_since(start);
    start_decode(*device_);
    result.stop_reason = decode(std::move(first), options, result);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::cancelled) throw;
    result.stop_reason = StopReason::cancelled;
  }
  if (options.computes_digest) result.logits_digest = digest.value();
  result.accelerator = take_report(*device_, result.decode_steps);
  return result;
}

// For the sequence with `tokens` appended.
Job Sequence::job_with(std::span<const Token> tokens) const {
  require_feedable(program_, position(), tokens);
  Job job{.tokens = tokens_, .slot = 0, .cached = position()};
  job.tokens.insert(job.tokens.end(), tokens.begin(), tokens.end());
  job.prompt_tokens = job.tokens.size();
  return job;
}

// Returns the step that fed the last of the prompt, with the scores of all the steps.
StepResult Sequence::prefill(Job job, JobOptions options, const Monitor& monitor,
                             const Observer& observer) {
  std::vector<Token> all = job.tokens;
  const std::size_t count = all.size() - position();
  engine_.submit(std::move(job), std::move(options));

  StepResult step;
  std::vector<Scored> scored;
  for (std::size_t fed = 0; fed < count;) {
    throw_if_cancelled(monitor);
    step = engine_.step(monitor, observer);
    const std::size_t new_rows = step.rows - step.repeated_rows;
    if (!step.ended.empty() && !step.ended[0].stop_reason && fed + new_rows < count)
      throw Error(step.ended[0].error_kind, step.ended[0].error);
    std::ranges::move(step.scored, std::back_inserter(scored));
    fed += new_rows;
    report(monitor, {"reading the prompt", fed, count, Progress::Unit::tokens});
  }
  tokens_ = std::move(all);
  step.scored = std::move(scored);
  return step;
}

StopReason Sequence::decode(StepResult step, const GenerateOptions& options, Generation& result) {
  const Clock::time_point start = Clock::now();
  const auto count_as_fed = [&](Token token) {
    tokens_.push_back(token);
    ++result.decode_steps;
  };
  while (true) {
    for (Scored& it : step.scored) result.logprobs.push_back(std::move(it.logprobs));
    for (std::size_t index = 0; index < step.drawn.size(); ++index) {
      const Token token = result.tokens.emplace_back(step.drawn[index].token);
      if (options.on_token && !options.on_token(token, {})) {
        const std::size_t unseen = step.drawn.size() - index - 1;
        result.logprobs.resize(result.logprobs.size() - std::min(result.logprobs.size(), unseen));
        return StopReason::cancelled;
      }
      if (index < step.accepted) count_as_fed(token);
    }
    if (!step.ended.empty()) {
      const Job& job = step.ended.front();
      if (job.stop_reason) return *job.stop_reason;
      throw Error(job.error_kind, job.error);
    }
    throw_if_cancelled(options.monitor);
    step = engine_.step({.cancel = options.monitor.cancel});
    count_as_fed(result.tokens.back());
    result.decode_seconds = seconds_since(start);
    result.speculation.drafted += step.drafted;
    result.speculation.accepted += step.accepted;
    ++result.speculation.passes;
  }
}

}  // namespace dtrans::engine
