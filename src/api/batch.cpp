#include "dtrans/batch.h"

#include <fmt/format.h>

#include "api/cluster.h"
#include "api/devices.h"
#include "api/internals.h"
#include "base/support/clock.h"
#include "base/support/fail.h"
#include "base/support/replacement.h"
#include "engine/sampler.h"
#include "engine/sequence.h"
#include "formats/tokenizer/saved.h"
#include "fpga/backend/hardware.h"
#include "serving/batch/request_queue.h"

namespace dtrans {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxBatchSize = 256;

batch::Identity identity_of(const Model& model, const batch::Requests& requests,
                            const BatchOptions& options) {
  const auto& own = Internals::of(model);
  const std::string parts =
      fmt::format("{} {} {}", digest_of({own.program.data.at<char>(), own.program.data_bytes}),
                  digest_of(tokenizer::save(Internals::of(model.tokenizer()).pipeline)),
                  fmt::join(own.special.eos, ","));
  const auto& [temperature, top_k, top_p, seed] = options.sampling;
  return {requests.digest(), digest_of(fmt::format("{} {}", parts, own.program.context)),
          digest_of(fmt::format("{} {:a} {} {:a}", options.max_tokens, temperature, top_k, top_p)),
          seed};
}

std::size_t slots_for(const BatchOptions& options) {
  if (options.together > kMaxBatchSize) {
    fail(ErrorKind::invalid_argument, "{} requests together are more than the limit of {}",
         options.together, kMaxBatchSize);
  }
  if (options.together > 0) return options.together;
  if (!is_card(options.session.device)) return 16;
  return backend::load_hardware(options.session.accelerator.hardware).token_rows;
}

fs::path checked_output(const BatchOptions& options) {
  std::error_code ignored;
  if (fs::equivalent(options.input, options.output, ignored))
    fail(ErrorKind::invalid_argument, "the output {} would replace the requests",
         quote_path(options.output));
  return Replacement(options.output).target();
}

batch::RequestQueue::TextCodec codec_of(const Model& model) {
  const compiler::Program& program = Internals::of(model).program;
  return {
      [&](std::string_view prompt) {
        std::vector<Token> tokens = model.tokenizer().encode_prompt(prompt);
        engine::require_feedable(program, 0, tokens);
        return tokens;
      },
      [&](const engine::Job& job) {
        tokenizer::TextStream stream =
            Internals::continuation(model, std::span(job.tokens).first(job.prompt_tokens));
        std::string text;
        for (const Token token : job.drawn()) text += stream.push(token);
        return text + stream.finish();
      },
      [&](std::span<const Token> tokens) { engine::require_in_vocabulary(program, tokens); },
  };
}

class Run {
 public:
  Run(const Model& model, const BatchOptions& options)
      : model_(model),
        options_(options),
        slots_(slots_for(options)),
        cluster_(needs_supervisor(options) ? std::optional(plan_cluster(model, options, slots_))
                                           : std::nullopt),
        requests_(options.input),
        output_(checked_output(options)),
        state_(batch::state_folder(fs::absolute(output_))),
        journal_(state_, identity_of(model, requests_, options), options.is_seed_arbitrary),
        defaults_{options.max_tokens, options.sampling} {
    defaults_.sampling.seed = journal_.seed();
  }

  BatchSummary finish() {
    // Until it is replaced, an output that was there before this work says nothing about it.
    const fs::path finished = state_ / "finished";
    std::error_code ignored;
    if (journal_.is_new()) fs::remove(finished, ignored);
    batch::Tally tally = path_exists(finished) && path_exists(output_)
                             ? batch::tally_of(File(output_))
                             : batch::Tally();
    if (tally.lines() == requests_.count()) {
      journal_.recover(tally.lines());
      notify(options_.monitor, fmt::format("{} is already complete", quote_path(output_)));
    } else {
      batch::Results results(state_ / "results", !journal_.is_new());
      cluster::EventLog event_log(state_, !journal_.is_new());
      try {
        work(results, event_log);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::io) event_log.stopped(false);
        throw;
      }
      event_log.stopped(true);
      results.publish(output_);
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
    if (!journal_.is_new()) {
      notify(options_.monitor,
             fmt::format("resuming after {} of {} requests", results.ended(), requests_.count()));
    }
    if (cluster_) {
      cluster_->state = state_;
      cluster_->config.model = state_ / "model.dtrans";
      const SharedModel shared(model_, cluster_->config.model, options_.monitor);
      useful_seconds_ = cluster::supervise(*cluster_, queue, event_log, options_.monitor);
    } else {
      work_here(queue);
    }
    report(options_.monitor, queue.progress());
    new_tokens_ = queue.new_tokens();
  }

  void work_here(batch::RequestQueue& queue) {
    const auto& own = Internals::of(model_);
    const std::size_t slots = std::clamp<std::size_t>(queue.left(), 1, slots_);
    const auto device = open_device(own.program, options_.session, {.slots = slots});
    engine::Batcher batcher({0, slots, device->pass_rows(), own.program.context}, own.special.eos);
    while (queue.left() > 0) {
      throw_if_cancelled(options_.monitor);
      report(options_.monitor, queue.progress());
      while (batcher.has_room()) {
        std::optional<engine::Job> job = queue.take();
        if (!job) break;
        batcher.add(*std::move(job));
      }

      const Clock::time_point start = Clock::now();
      const std::vector<engine::Row> rows = batcher.plan();
      engine::Batcher::Pass pass =
          batcher.finish(rows.empty() ? engine::Logits()
                                      : device->step(rows, {.cancel = options_.monitor.cancel}));
      useful_seconds_ += seconds_since(start) * pass.new_share;
      queue.record(pass.drawn);
      for (engine::Job& job : pass.ended) queue.end(std::move(job));
    }
  }

  const Model& model_;
  const BatchOptions& options_;
  Clock::time_point start_ = Clock::now();
  std::size_t slots_;
  std::optional<cluster::Cluster> cluster_;
  batch::Requests requests_;
  fs::path output_;
  fs::path state_;
  batch::Journal journal_;
  batch::Defaults defaults_;

  std::size_t new_tokens_ = 0;
  double useful_seconds_ = 0;
};

}  // namespace

BatchSummary run_batch(const Model& model, const BatchOptions& options) {
  engine::require_valid(options.sampling);
  return Run(model, options).finish();
}

}  // namespace dtrans
