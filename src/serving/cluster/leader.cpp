#include "serving/cluster/leader.h"

#include <poll.h>
#include <unistd.h>

#include <utility>

#include "base/support/fail.h"

namespace dtrans::cluster {

// A replay compares all of a row's logits, and follows a slot from its first position. So the ranks
// ask for all logits, slots share no pages, and no draft may spoil a state.
Leader::Leader(const RankConfig& config, const compiler::Program& stage, engine::Device& device,
               const engine::Vocabulary& vocabulary, const engine::Drafting& drafting,
               Worker& worker, StatusReporter& reporter)
    : config_(config),
      worker_(worker),
      reporter_(reporter),
      input_(STDIN_FILENO),
      engine_(stage, device,
              {.batch_size = config.batch_size,
               .microbatches = config.ranks,
               .prefix_cache_tokens = config.reuses_prefixes && is_card(config.session.device)
                                          ? std::optional(config.context)
                                          : std::nullopt,
               .wants_all_logits = true,
               .vocabulary = &vocabulary,
               .drafting = stage.has_state() ? engine::Drafting() : drafting}) {}

void Leader::lead() {
  while (true) {
    read_dispatches();
    while (in_flight_ < config_.ranks) {
      std::vector<engine::Row> rows = engine_.begin_step();
      if (rows.empty()) break;
      start(std::move(rows));
    }
    // A pass without rows completes the checks, and reports jobs that had nothing left to compute.
    if (in_flight_ == 0 && (!is_verified_ || !engine_.is_idle())) start({});
    if (in_flight_ == 0) {
      wait_for_dispatch();
    } else {
      finish_oldest();
    }
  }
}

void Leader::read_dispatches() {
  for (const std::string& line : input_.read()) {
    std::optional<Dispatch> dispatch = unpack<Dispatch>(from_hex(line));
    if (!dispatch)
      reporter_.give_up(Failure::launcher, "a message from the supervisor was damaged");
    for (engine::Job& job : dispatch->jobs) engine_.submit(std::move(job));
    for (const std::uint64_t id : dispatch->cancelled) engine_.cancel(id);
    if (dispatch->fault) fault_ = dispatch->fault;
    last_dispatch_ = clock_.now();
  }
  if (input_.has_ended()) kill_this_process();
  if (config_.is_remote && clock_.now() - last_dispatch_ > 2 * config_.deadline())
    reporter_.give_up(Failure::supervisor, "the supervisor fell silent");
}

void Leader::wait_for_dispatch() {
  pulse(reporter_.monitor());
  pollfd input{STDIN_FILENO, POLLIN, 0};
  ::poll(&input, 1, 50);
  counted_ = Clock::now();
}

void Leader::start(std::vector<engine::Row> rows) {
  ++passes_;
  ++in_flight_;
  worker_.send({passes_, passes_, std::exchange(fault_, std::nullopt), std::move(rows), {}});
}

void Leader::finish_oldest() {
  Microbatch microbatch = worker_.receive();
  const engine::Logits logits = worker_.work(microbatch);
  engine::StepResult pass =
      microbatch.rows.empty() ? engine_.take_result() : engine_.end_step(logits);
  --in_flight_;
  is_verified_ = microbatch.checked == passes_;

  const double seconds = seconds_since(std::exchange(counted_, Clock::now()));
  reporter_.report({microbatch.pass, microbatch.checked,
                    microbatch.rows.empty() ? 0 : seconds * pass.new_share(), std::move(pass.drawn),
                    std::move(pass.ended), std::move(pass.scored), microbatch.cycles});
}

}  // namespace dtrans::cluster
