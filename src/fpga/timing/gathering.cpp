// The ring: each `all_gather`, and the links to the neighbours.
#include "fpga/timing/core.h"
#include "fpga/timing/link.h"

namespace dtrans::timing {
namespace {

// Cycles from a push until the frame's first beat is offered, and from its last until it has been
// checked.
constexpr Cycle kSendCycles = 1 + depths::kFifoCycles;
constexpr Cycle kReceiveCycles = 2;

class Gatherer {
 public:
  explicit Gatherer(Core& core) : core_(core), link_(core.hardware) {}

  Process run() {
    for (std::size_t index = 0;; ++index) {
      const Cycle has_task = co_await core_.ring.handed_over.at(index) + depths::kFifoCycles;
      const Task& task = *core_.ring.tasks[index];
      const isa::Instruction& it = core_.instruction_of(task);
      const Cycle is_idle = co_await core_.ring.retired.at(index, 1) + 1;
      now_ = later(later(has_task, is_idle), co_await core_.retired_but(task, it.ahead)) + 1;
      own_end_ += it.rows * it.inputs;
      others_end_ += it.rows * (it.outputs - it.inputs);
      while (core_.own_taken.size() < own_end_ || others_ < others_end_) {
        const Cycle other = next_other();
        const Cycle first = std::min(other, next_own());
        // A block that is not known of yet may still come sooner.
        const std::size_t news = core_.ring_news.size();
        co_await core_.ring_news.at_or_turn(news, first);
        if (core_.ring_news.size() > news) continue;
        now_ = first;
        other == first ? take_other() : take_own(it.members - 1);
        now_ += core_.pipeline.block_spacing;
      }
      core_.finish(task.instruction, now_ + 1);
    }
  }

 private:
  // The first cycle in which it can send and still have `spare` credits.
  [[nodiscard]] Cycle can_send(std::size_t spare) const {
    const std::size_t back = depths::kCredits - spare;
    if (sent_.size() >= core_.credits.size() + back) return kNever;
    return later(core_.credits.known(sent_.size(), back),
                 sent_.known(sent_.size(), depths::kLinkFrames) + 2);
  }

  [[nodiscard]] Cycle other_waits_from() const {
    return others_ < std::min(others_end_, core_.other_blocks.size())
               ? core_.other_blocks.known(others_)
               : kNever;
  }

  [[nodiscard]] Cycle next_other() const {
    const Cycle waits = other_waits_from();
    return waits == kNever ? kNever
                           : later(later(now_, waits), core_.hops[others_] > 0 ? can_send(0) : 0);
  }

  // Other cards' blocks go first.
  [[nodiscard]] Cycle next_own() const {
    const std::size_t taken = core_.own_taken.size();
    if (taken >= std::min(own_end_, core_.own_blocks.size())) return kNever;
    const Cycle cycle = later(later(now_, core_.own_blocks.known(taken)), can_send(1));
    return cycle < other_waits_from() ? cycle : kNever;
  }

  void take_own(std::size_t hops) {
    core_.own_taken.push(now_);
    send(hops);
  }

  void take_other() {
    // The count of freed places, the link, the count of credits, and the comparison's register.
    core_.previous->credits.push(now_ + 1 + kSendCycles + link_.latency + kReceiveCycles + 2);
    core_.previous->ring_news.push(now_);
    if (const std::size_t hops = core_.hops[others_++]; hops > 0) send(hops);
  }

  void send(std::size_t hops) {
    const Cycle first_beat = later(now_ + 1 + kSendCycles, sent_.last() + link_.beat);
    sent_.push(first_beat + cycles(depths::kFrameBeats - 1) * link_.beat);
    core_.next->hops.push_back(hops - 1);
    core_.next->other_blocks.push(sent_.last() + link_.latency + kReceiveCycles +
                                  depths::kFifoCycles);
    core_.next->ring_news.push(now_);
  }

  Core& core_;
  const Link link_;
  Cycle now_ = 0;  // The first cycle that is free.
  std::size_t others_ = 0;
  std::size_t own_end_ = 0;  // Counts of blocks, up to the end of the current instruction.
  std::size_t others_end_ = 0;
  Timeline sent_;  // Each frame's last beat.
};

}  // namespace

Process ring(Core& core) {
  Gatherer state(core);
  co_await state.run();
}

}  // namespace dtrans::timing
