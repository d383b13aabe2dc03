#include <fmt/format.h>

#include "base/support/clock.h"
#include "base/support/digest.h"
#include "base/support/fail.h"
#include "base/support/replacement.h"
#include "compiler/loader/load.h"
#include "devices/open/open_device.h"
#include "engine/engine.h"
#include "engine/sampler.h"
#include "formats/tokenizer/saved.h"
#include "serving/batch/request_queue.h"
#include "serving/runner/batch_output.h"
#include "serving/runner/cluster_plan.h"
#include "serving/runner/runner.h"

namespace dtrans::runner {
namespace {

namespace fs = std::filesystem;

batch::Identity identity_of(const loader::LoadedModel& model, const batch::Requests& requests,
                            const BatchOptions& options) {
  const Pages& data = model.program.data;
  data.require_intact();  // Reading a mapped file that was cut short would be a crash.
  const std::string parts =
      fmt::format("{} {} {}", digest_of(std::span(data.at<char>(), model.program.data_bytes)),
                  digest_of(tokenizer::save(model.require_tokenizer().pipeline)),
                  fmt::join(model.special.eos, ","));
  data.require_intact();
  const auto& [temperature, top_k, top_p, seed] = options.sampling;
  return {requests.digest(), digest_of(fmt::format("{} {}", parts, model.program.context)),
          digest_of(fmt::format("{} {:a} {} {:a}", options.max_tokens, temperature, top_k, top_p)),
          seed};
}

std::optional<cluster::Cluster> cluster_for(const loader::LoadedModel& model,
                                            const BatchOptions& options, std::size_t batch_size) {
  return needs_supervisor(options) ? std::optional(plan_cluster(model, options, batch_size))
                                   : std::nullopt;
}

batch::RequestQueue::TextCodec codec_of(const loader::LoadedModel& model) {
  const compiler::Program& program = model.program;
  return {
      [&](std::string_view prompt) {
        std::vector<Token> tokens = model.encode_prompt(prompt);
        engine::require_feedable(program, 0, tokens);
        return tokens;
      },
      [&](const engine::Job& job) {
        tokenizer::TextStream stream =
            model.require_tokenizer().continuation(std::span(job.tokens).first(job.prompt_tokens));
        std::string text;
        for (const Token token : job.drawn()) text += stream.push(token);
        return text + stream.finish();
      },
      [&](std::span<const Token> tokens) { engine::require_in_vocabulary(program, tokens); },
  };
}

class Run {
 public:
  Run(const loader::LoadedModel& model, const BatchOptions& options)
      : options_(options),
        batch_size_(devices::checked_batch_size(options.together, options.session)),
        cluster_(cluster_for(model, options, batch_size_)),
        output_(model, options),
        state_(output_.state()),
        is_first_release_(batch::Journal::version_in(state_) == 1U),
        model_(is_first_release_ ? loader::as_first_release_read(model, options.monitor) : model),
        requests_(options.input,
                  is_first_release_ ? batch::Syntax::strict_json : batch::Syntax::pythons_json),
        journal_(state_, identity_of(model_, requests_, options), options.is_seed_arbitrary),
        defaults_{options.max_tokens, options.sampling} {
    defaults_.sampling.seed = journal_.seed();
  }

  BatchSummary finish() {
    // Until it is replaced, an output that was there before this work says nothing about it.
    const fs::path& output = output_.file();
    const fs::path finished = state_ / "finished";
    std::error_code ignored;
    if (journal_.is_new()) fs::remove(finished, ignored);
    batch::Tally tally = path_exists(finished) && path_exists(output)
                             ? batch::tally_of(File(output))
                             : batch::Tally();
    if (tally.lines() == requests_.count()) {
      journal_.recover(tally.lines());
      notify(options_.monitor, fmt::format("{} is already complete", quote_path(output)));
    } else {
      batch::Results results(state_, !journal_.is_new(), output_.stream());
      cluster::EventLog event_log(state_, !journal_.is_new());
      try {
        work(results, event_log);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::io) event_log.stopped(false);
        throw;
      }
      event_log.stopped(true);
      if (output_.stream() == nullptr) results.publish(output);
      write_atomically(finished, "");
      tally = results.written();
    }
    const double seconds = seconds_since(start_);
    return {tally.completed, tally.failed, journal_.resumes(),
            new_tokens_,     seconds,      useful_seconds_ / seconds};
  }

 private:
  void work(batch::Results& results, cluster::EventLog& event_log) {
    batch::RequestQueue queue(requests_, journal_, results, defaults_, codec_of(model_));
    if (results.was_damaged()) {
      notify(options_.monitor, fmt::format("result {} in {} is damaged, so it is made again",
                                           results.ended() + 1, quote_path(state_)));
    }
    if (!journal_.is_new()) {
      notify(options_.monitor,
             fmt::format("resuming after {} of {} requests", results.ended(), requests_.count()));
    }
    if (cluster_) {
      cluster_->state = state_;
      cluster_->config.model = state_ / "model.dtrans";
      const SharedModel shared(model_, cluster_->config.model, options_.monitor);
      cluster_->config.model_checksum = shared.checksum();
      cluster_->config.eos = model_.special.eos;
      cluster_->weights = model_.program.data;
      useful_seconds_ = cluster::supervise(*cluster_, queue, event_log, options_.monitor);
    } else {
      work_here(queue);
    }
    report(options_.monitor, queue.progress());
    new_tokens_ = queue.new_tokens();
  }

  void work_here(batch::RequestQueue& queue) {
    const std::size_t slots = std::clamp<std::size_t>(queue.left(), 1, batch_size_);
    const auto device = devices::open_device(model_.program, options_.session, {.slots = slots});
    // One context of cached pages keeps any prompt for the requests after it, and bounds memory.
    engine::Engine engine(model_.program, *device,
                          {.batch_size = slots, .prefix_cache_tokens = model_.program.context});
    while (queue.left() > 0) {
      throw_if_cancelled(options_.monitor);
      report(options_.monitor, queue.progress());
      while (engine.size() < slots) {
        std::optional<engine::Job> job = queue.take();
        if (!job) break;
        engine.submit(*std::move(job), {.eos = model_.special.eos});
      }

      const Clock::time_point start = Clock::now();
      engine::StepResult step = engine.step({.cancel = options_.monitor.cancel});
      useful_seconds_ += seconds_since(start) * step.new_share();
      queue.record(step.drawn);
      for (engine::Job& job : step.ended) queue.end(std::move(job));
    }
  }

  const BatchOptions& options_;
  Clock::time_point start_ = Clock::now();
  std::size_t batch_size_;
  std::optional<cluster::Cluster> cluster_;
  BatchOutput output_;
  fs::path state_;
  bool is_first_release_;  // Whether that release began this batch.
  loader::LoadedModel model_;
  batch::Requests requests_;
  batch::Journal journal_;
  batch::Defaults defaults_;

  std::size_t new_tokens_ = 0;
  double useful_seconds_ = 0;
};

}  // namespace

BatchSummary run_batch(const loader::LoadedModel& model, const BatchOptions& options) {
  engine::require_valid(options.sampling);
  return Run(model, options).finish();
}

}  // namespace dtrans::runner
