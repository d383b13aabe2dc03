#include "engine/job_queue.h"

#include <poll.h>

#include <set>

#include "base/support/clock.h"
#include "base/support/fail.h"
#include "engine/cycle_counter.h"

namespace dtrans::engine {

double work_through(JobQueue& queue, const compiler::Program& program, Device& device,
                    const Config& config, const Monitor& monitor) {
  constexpr int kLongestWaitMilliseconds = 100;
  Engine engine(program, device, config);
  std::set<std::uint64_t> taken;
  double useful_seconds = 0;
  while (!queue.is_finished()) {
    throw_if_cancelled(monitor);
    queue.on_running();
    for (const std::uint64_t id : taken) {
      if (queue.is_cancelled(id)) engine.cancel(id);
    }
    while (engine.size() < config.batch_size) {
      std::optional<Job> job = queue.take();
      if (!job) break;
      taken.insert(job->id);
      engine.submit(*std::move(job));
    }
    if (pollfd news{queue.arrivals(), POLLIN, 0}; engine.is_idle() && news.fd >= 0)
      ::poll(&news, 1, kLongestWaitMilliseconds);

    const Clock::time_point start = Clock::now();
    StepResult step = engine.step({.cancel = monitor.cancel});
    useful_seconds += seconds_since(start) * step.new_share();
    queue.record(step.drawn);
    for (const Drawn& drawn : step.drawn) {
      if (const Job* const job = engine.find(drawn.job)) queue.confirm(*job, drawn.ordinal + 1);
    }
    // To read a card's counters takes time, so it is done only as a job ends.
    if (!step.ended.empty()) queue.on_cycles(take_cycles(device));
    for (Job& job : step.ended) {
      taken.erase(job.id);
      queue.end(std::move(job));
    }
  }
  return useful_seconds;
}

}  // namespace dtrans::engine
