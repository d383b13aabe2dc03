#include "serving/cluster/rank.h"

#include <sys/prctl.h>

#include <csignal>

#include "base/support/fail.h"
#include "compiler/ir/stages.h"
#include "serving/cluster/kept_caches.h"
#include "serving/cluster/leader.h"

namespace dtrans::cluster {
namespace {

[[noreturn]] void follow(Worker& worker) {
  while (true) {
    Parcel parcel = worker.receive();
    const engine::Logits outputs = worker.work(parcel);
    parcel.residuals.clear();
    for (const std::span<const float> row : outputs)
      parcel.residuals.insert(parcel.residuals.end(), row.begin(), row.end());
    worker.send(parcel);
  }
}

// What `work` uses outlives the last word: a courier that had gone would look like a lost link.
template <class Work>
[[noreturn]] void or_give_up(Voice& voice, const Work& work) {
  Beat word;
  word.failure = Failure::device;
  try {
    work();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::corrupt) word.failure = Failure::corruption;
    word.message = error.what();
  } catch (const std::exception& error) {
    word.message = error.what();
  }
  voice.give_up(word);
}

}  // namespace

void serve(const Plan& plan, const std::function<Equipment(const Monitor&)>& equip) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  Voice voice(plan);
  or_give_up(voice, [&] {
    Recorder recorder(plan.recorder);
    voice.beat_into(recorder);
    const std::unique_ptr<File> cache = borrow_cache(plan);
    Courier courier(plan, voice);
    or_give_up(voice, [&] {
      const Equipment equipment = equip(voice.monitor());
      const compiler::Program stage = compiler::share_out(equipment.whole, plan.ranks)[plan.rank];
      const auto device = equipment.open(stage, cache.get());
      Worker worker(stage, *device, plan, voice, courier, recorder);
      voice.runs();
      if (!plan.leads()) follow(worker);
      Leader(plan, {0, plan.together, device->pass_rows(), stage.context}, equipment.eos, worker,
             voice)
          .lead();
    });
  });
}

}  // namespace dtrans::cluster
