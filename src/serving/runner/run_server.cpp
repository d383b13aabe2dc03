#include "base/support/fail.h"
#include "base/support/temporary_folder.h"
#include "compiler/loader/drafting.h"
#include "devices/open/open_device.h"
#include "engine/sampler.h"
#include "serving/batch/request_queue.h"
#include "serving/http/service.h"
#include "serving/runner/cluster_plan.h"
#include "serving/runner/runner.h"

namespace dtrans::runner {
namespace {

// A stream shows only verified tokens, so a server's ranks check more often than a batch's.
constexpr double kServersCheckShare = 0.1;

void serve_from_ranks(cluster::Cluster cluster, const loader::LoadedModel& model,
                      const ServerOptions& options, engine::JobQueue& queue,
                      const Monitor& monitor) {
  cluster.config.check_share = kServersCheckShare;
  cluster.config.reuses_prefixes = options.cache_tokens > 0;
  std::optional<TemporaryFolder> temporary;
  const std::filesystem::path state =
      options.records.empty() ? temporary.emplace().path()
                              : batch::state_folder(std::filesystem::absolute(options.records));
  create_folder(state);
  if (batch::Journal::version_in(state))
    fail(ErrorKind::invalid_argument, "{} belongs to a batch", quote_path(state));
  FileLock lock(File(state / "lock", File::Mode::append).path());
  if (!lock.try_lock()) fail(ErrorKind::io, "another server is using {}", quote_path(state));

  cluster::EventLog event_log(state, true);
  run_on_cluster(std::move(cluster), model, state, queue, event_log, monitor);
  event_log.stopped(true);
}

}  // namespace

void serve(const loader::LoadedModel& model, const ServerOptions& options,
           const http::Estimator& estimate) {
  const std::size_t batch_size = devices::checked_batch_size(options.batch_size, options.session);
  const auto cluster = plan_cluster(model, options.session, options.cluster, batch_size);
  if (cluster && has_other_hosts(*cluster) && options.records.empty()) {
    fail(ErrorKind::invalid_argument,
         "with other hosts, --records must name a place in a folder that they share");
  }
  const Sampling sampling = options.sampling ? *options.sampling : openai::default_sampling(model);
  engine::require_valid(sampling);

  http::Service service(model, options, sampling, estimate);
  // Cancelling only drains the server, so the monitor for the work has no flag to cancel it.
  const Monitor monitor{.on_progress = options.monitor.on_progress,
                        .on_notice = options.monitor.on_notice};
  if (cluster) {
    serve_from_ranks(*cluster, model, options, service.queue(), monitor);
    return;
  }
  const auto device = devices::open_device(model.program, options.session, {.slots = batch_size});
  engine::work_through(
      service.queue(), model.program, *device,
      {.batch_size = batch_size,
       .prefix_cache_tokens =
           options.cache_tokens > 0 ? std::optional(options.cache_tokens) : std::nullopt,
       .vocabulary = model.vocabulary.get(),
       .drafting = loader::open_drafting(model.program, options.session, batch_size)},
      monitor);
}

}  // namespace dtrans::runner
