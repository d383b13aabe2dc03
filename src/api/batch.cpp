#include "dtrans/batch.h"

#include <fmt/format.h>

#include "api/devices.h"
#include "api/internals.h"
#include "backend/hardware.h"
#include "batch/journal.h"
#include "batch/results.h"
#include "runtime/sampler.h"
#include "runtime/sequence.h"
#include "support/clock.h"
#include "support/fail.h"
#include "support/replacement.h"
#include "tokenizer/saved.h"

namespace dtrans {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostTogether = 256;
// How far the work may run past a long request, since what it ends must wait in memory.
constexpr std::size_t kMostUnwritten = 4096;

std::uint64_t digest_of(std::string_view text) { return runtime::digest_of(std::span(text)); }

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
  if (options.together > kMostTogether) {
    fail(ErrorKind::invalid_argument, "{} requests together are more than the limit of {}",
         options.together, kMostTogether);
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

class Run {
 public:
  Run(const Model& model, const BatchOptions& options)
      : model_(model),
        options_(options),
        slots_(slots_for(options)),
        requests_(options.input),
        output_(checked_output(options)),
        state_(output_.native() + ".state"),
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
      work(results);
      results.publish(output_);
      write_atomically(finished, "");
      tally = results.written();
    }
    const double seconds = seconds_since(start_);
    return {tally.completed, tally.failed, journal_.resumes(),
            new_tokens_,     seconds,      useful_seconds_ / seconds};
  }

 private:
  void work(batch::Results& results) {
    const auto& own = Internals::of(model_);
    const std::size_t done = std::min(results.written().lines(), requests_.count());
    requests_.skip(done);
    kept_ = journal_.recover(done);
    if (!journal_.is_new()) {
      journal_.add_resume();
      notify(options_.monitor,
             fmt::format("resuming after {} of {} requests", done, requests_.count()));
    }

    const std::size_t slots = std::clamp<std::size_t>(requests_.count() - done, 1, slots_);
    const auto device = open_device(own.program, options_.session, {.slots = slots});
    runtime::Batcher batcher(*device, slots, own.program.context, own.special.eos);
    while (results.ended() < requests_.count()) {
      throw_if_cancelled(options_.monitor);
      report(options_.monitor,
             {"generating", results.ended(), requests_.count(), Progress::Unit::requests});
      while (batcher.has_room() &&
             requests_.taken() <
                 std::min(requests_.count(), results.written().lines() + kMostUnwritten))
        admit(batcher, results);
      if (!batcher.is_idle()) step(batcher, results);
    }
    report(options_.monitor,
           {"generating", requests_.count(), requests_.count(), Progress::Unit::requests});
  }

  void admit(runtime::Batcher& batcher, batch::Results& results) {
    batch::Request request = requests_.next(defaults_, [&](std::string_view prompt) {
      std::vector<Token> tokens = model_.tokenizer().encode_prompt(prompt);
      runtime::require_feedable(Internals::of(model_).program, 0, tokens);
      return tokens;
    });
    runtime::Job& job = request.job;
    if (!job.error.empty()) {
      results.add(request, {});
      return;
    }
    if (const auto kept = kept_.extract(job.index)) {
      runtime::require_in_vocabulary(Internals::of(model_).program, kept.mapped());
      job.tokens.insert(job.tokens.end(), kept.mapped().begin(), kept.mapped().end());
    }
    ids_[job.index] = std::move(request.id);
    batcher.add(std::move(job));
  }

  void step(runtime::Batcher& batcher, batch::Results& results) {
    const Clock::time_point start = Clock::now();
    runtime::Batcher::Pass pass = batcher.step({.cancel = options_.monitor.cancel});
    useful_seconds_ += seconds_since(start) * pass.new_share;
    journal_.add(pass.drawn);
    new_tokens_ += pass.drawn.size();
    for (runtime::Job& job : pass.ended) {
      tokenizer::TextStream stream =
          Internals::continuation(model_, std::span(job.tokens).first(job.prompt_tokens));
      std::string text;
      for (const Token token : job.drawn()) text += stream.push(token);
      std::string id = std::move(ids_.extract(job.index).mapped());
      results.add({std::move(id), std::move(job)}, text + stream.finish());
    }
  }

  const Model& model_;
  const BatchOptions& options_;
  Clock::time_point start_ = Clock::now();
  std::size_t slots_;
  batch::Requests requests_;
  fs::path output_;
  fs::path state_;
  batch::Journal journal_;
  batch::Defaults defaults_;

  std::map<std::uint64_t, std::vector<Token>> kept_;  // By request, from an earlier run.
  std::map<std::uint64_t, std::string> ids_;          // Of those running.
  std::size_t new_tokens_ = 0;
  double useful_seconds_ = 0;
};

}  // namespace

BatchSummary run_batch(const Model& model, const BatchOptions& options) {
  runtime::require_valid(options.sampling);
  return Run(model, options).finish();
}

}  // namespace dtrans
