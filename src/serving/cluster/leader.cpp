#include "serving/cluster/leader.h"

#include <poll.h>
#include <unistd.h>

#include <utility>

#include "base/support/counting.h"
#include "base/support/fail.h"

namespace dtrans::cluster {
Leader::Leader(const RankConfig& config, engine::Batcher::Room room, const std::vector<Token>& eos,
               Worker& worker, StatusReporter& reporter)
    : config_(config), worker_(worker), reporter_(reporter), input_(STDIN_FILENO) {
  for (; groups_.size() < config.ranks; room.first_slot += room.slots)
    groups_.emplace_back(room, eos);
}

void Leader::lead() {
  while (true) {
    read_dispatches();
    for (engine::Batcher& group : groups_) {
      if (std::ranges::count(in_flight_, &group) > 0) continue;
      fill(group);
      if (group.size() > 0) start(&group);
    }
    if (in_flight_.empty() && !is_verified_) start(nullptr);
    if (in_flight_.empty()) {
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
    std::ranges::move(dispatch->jobs, std::back_inserter(waiting_));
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

// No group takes more than its share, or a few requests would keep only one card busy.
void Leader::fill(engine::Batcher& group) {
  std::size_t jobs = waiting_.size();
  for (const engine::Batcher& each : groups_) jobs += each.size();
  const std::size_t share = divide_up(jobs, groups_.size());
  for (; !waiting_.empty() && group.has_room() && group.size() < share; waiting_.pop_front())
    group.add(std::move(waiting_.front()));
}

void Leader::start(engine::Batcher* group) {
  ++passes_;
  worker_.send({passes_,
                passes_,
                std::exchange(fault_, std::nullopt),
                group != nullptr ? group->plan() : std::vector<engine::Row>(),
                {}});
  in_flight_.push_back(group);
}

void Leader::finish_oldest() {
  Microbatch microbatch = worker_.receive();
  const engine::Logits logits = worker_.work(microbatch);
  engine::Batcher::Pass pass;
  if (engine::Batcher* const group = in_flight_.front()) pass = group->finish(logits);
  in_flight_.pop_front();
  is_verified_ = microbatch.checked == passes_;

  const double seconds = seconds_since(std::exchange(counted_, Clock::now()));
  reporter_.report({microbatch.pass, microbatch.checked,
                    microbatch.rows.empty() ? 0 : seconds * pass.new_share, std::move(pass.drawn),
                    std::move(pass.ended)});
}

}  // namespace dtrans::cluster
