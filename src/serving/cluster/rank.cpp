#include "serving/cluster/rank.h"

#include <sys/prctl.h>

#include <csignal>

#include "base/support/fail.h"
#include "compiler/ir/stages.h"
#include "serving/cluster/leader.h"
#include "serving/cluster/persistent_caches.h"

namespace dtrans::cluster {
namespace {

[[noreturn]] void follow(Worker& worker) {
  while (true) {
    Microbatch microbatch = worker.receive();
    const engine::Logits outputs = worker.work(microbatch);
    microbatch.residuals.clear();
    for (const engine::RowLogits& row : outputs)
      microbatch.residuals.insert(microbatch.residuals.end(), row.values.begin(), row.values.end());
    worker.send(microbatch);
  }
}

// Reports a failure of `work` while the caller's objects are still alive: if the ring link were
// destroyed first, the next rank would report a lost link instead.
template <class Work>
[[noreturn]] void or_give_up(StatusReporter& reporter, const Work& work) {
  Heartbeat last;
  last.failure = Failure::device;
  try {
    work();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::corrupt) last.failure = Failure::corruption;
    last.message = error.what();
  } catch (const std::exception& error) {
    last.message = error.what();
  }
  reporter.give_up(last);
}

}  // namespace

void serve(const RankConfig& config, const std::function<RankModel(const Monitor&)>& load) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  StatusReporter reporter(config);
  or_give_up(reporter, [&] {
    Recorder recorder(config.recorder);
    reporter.attach(recorder);
    const std::unique_ptr<File> cache = open_persistent_cache(config);
    RingLink link(config, reporter);
    or_give_up(reporter, [&] {
      const RankModel model = load(reporter.monitor());
      const compiler::Program stage =
          compiler::split_into_stages(model.whole, config.ranks)[config.rank];
      const auto device = model.open(stage, cache.get());
      Worker worker(stage, *device, config, reporter, link, recorder);
      reporter.set_running();
      if (!config.leads()) follow(worker);
      Leader(config, stage, *device, *model.vocabulary, model.drafting, worker, reporter).lead();
    });
  });
}

}  // namespace dtrans::cluster
