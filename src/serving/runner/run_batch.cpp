#include <fmt/format.h>

#include "base/support/clock.h"
#include "base/support/digest.h"
#include "base/support/fail.h"
#include "base/support/replacement.h"
#include "compiler/loader/drafting.h"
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

// Settings that the first release lacked add nothing at their defaults, so its batches resume.
std::string describe_defaults(const BatchOptions& options) {
  const Sampling& it = options.sampling;
  const auto describe_newer = [](const Sampling& sampling, const Decoding& decoding,
                                 const TemplateOptions& templating) {
    std::string text = fmt::format(
        " {:a} {:a} {:a} {:a} {} {} {} {} {}", sampling.min_p, sampling.repetition_penalty,
        sampling.presence_penalty, sampling.frequency_penalty,
        decoding.logprobs ? *decoding.logprobs + 1 : 0, digest_of(decoding.json_schema),
        templating.named ? name_of(*templating.named) : "", digest_of(templating.jinja),
        templating.date);
    for (const std::string& stop : decoding.stop) text += json_string(stop);
    for (const auto& [token, bias] : decoding.logit_bias)
      text += fmt::format(" {}:{:a}", token, bias);
    for (const auto& [key, json] : templating.arguments) text += json_string(key) + json;
    return text;
  };
  const std::string newer = describe_newer(it, options.decoding, options.templating);
  return fmt::format("{} {:a} {} {:a}{}", options.max_tokens, it.temperature, it.top_k, it.top_p,
                     newer == describe_newer({}, {}, {}) ? "" : newer);
}

batch::Identity identity_of(const loader::LoadedModel& model, const batch::Requests& requests,
                            const BatchOptions& options) {
  const Pages& data = model.program.data;
  data.require_intact();  // Reading a mapped file that was cut short would be a crash.
  const std::string parts =
      fmt::format("{} {} {}", digest_of(std::span(data.at<char>(), model.program.data_bytes)),
                  digest_of(tokenizer::save(model.require_tokenizer().pipeline)),
                  fmt::join(model.special.eos, ","));
  data.require_intact();
  return {requests.digest(), digest_of(fmt::format("{} {}", parts, model.program.context)),
          digest_of(describe_defaults(options)), options.sampling.seed};
}

std::optional<cluster::Cluster> cluster_for(const loader::LoadedModel& model,
                                            const BatchOptions& options, std::size_t batch_size) {
  auto cluster = plan_cluster(model, options.session, options.cluster, batch_size);
  if (cluster && has_other_hosts(*cluster) && is_stream(options.output)) {
    fail(ErrorKind::invalid_argument,
         "with other hosts, the output must be a file in a folder that they share, not a stream");
  }
  return cluster;
}

openai::RequestReader reader_for(const loader::LoadedModel& model, const BatchOptions& options,
                                 chat::Date started) {
  TemplateOptions templating = options.templating;
  if (templating.date.empty()) templating.date = chat::format_date(started, "%F");
  return {model,
          {options.max_tokens, options.max_tokens, options.sampling, options.decoding},
          templating};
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
                  is_first_release_ ? batch::Syntax::first_release : batch::Syntax::current),
        journal_(state_, identity_of(model_, requests_, options), options.is_seed_arbitrary),
        reader_(reader_for(model_, options, journal_.date())) {}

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
    batch::RequestQueue queue(requests_, journal_, results, model_, reader_, options_.monitor);
    if (results.was_damaged()) {
      notify(options_.monitor, fmt::format("result {} in {} is damaged, so it is made again",
                                           results.ended() + 1, quote_path(state_)));
    }
    if (!journal_.is_new()) {
      notify(options_.monitor,
             fmt::format("resuming after {} of {} requests", results.ended(), requests_.count()));
    }
    useful_seconds_ =
        cluster_ ? run_on_cluster(*cluster_, model_, state_, queue, event_log, options_.monitor)
                 : work_here(queue);
    queue.report_progress();
    new_tokens_ = queue.new_tokens();
  }

  // One context of cached pages keeps any prompt for the requests after it, and bounds memory.
  double work_here(batch::RequestQueue& queue) {
    // A request may prove to have several choices.
    if (std::optional<engine::Job> first = queue.take()) queue.requeue(*std::move(first));
    const std::size_t slots = std::clamp<std::size_t>(queue.left(), 1, batch_size_);
    const auto device = devices::open_device(model_.program, options_.session, {.slots = slots});
    return engine::work_through(
        queue, model_.program, *device,
        {.batch_size = slots,
         .prefix_cache_tokens = model_.program.context,
         .vocabulary = model_.vocabulary.get(),
         .drafting = loader::open_drafting(model_.program, options_.session, slots)},
        options_.monitor);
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
  openai::RequestReader reader_;

  std::size_t new_tokens_ = 0;
  double useful_seconds_ = 0;
};

}  // namespace

BatchSummary run_batch(const loader::LoadedModel& model, const BatchOptions& options) {
  // A wrong default would otherwise become an error on every line, and be written to the journal.
  engine::require_valid(options.sampling);
  engine::Job example;
  engine::apply_decoding(options.decoding, model.program, model.vocabulary.get(), example);
  reader_for(model, options, chat::today());
  return Run(model, options).finish();
}

}  // namespace dtrans::runner
