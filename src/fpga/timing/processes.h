// A small discrete-event kernel. Each unit of the core is a coroutine that works out when its
// events happen, and runs ahead for as long as it knows the times of those that it depends on.
#pragma once

#include <algorithm>
#include <coroutine>
#include <cstdint>
#include <exception>
#include <limits>
#include <utility>
#include <vector>

namespace dtrans::timing {

/// Counted from the cycle of the start command.
using Cycle = std::int64_t;
inline constexpr Cycle kLongAgo = -(Cycle{1} << 40);
inline constexpr Cycle kNever = Cycle{1} << 60;

/// Unlike std::max it takes values, so that an argument may be a `co_await`.
constexpr Cycle later(Cycle one, Cycle other) { return one > other ? one : other; }

/// Where a process stopped, and for what: an event, or else its turn.
struct Wait {
  std::coroutine_handle<> resumes;
  const std::vector<Cycle>* events = nullptr;
  std::size_t index = 0;
  Cycle turn = kNever;

  [[nodiscard]] bool has_its_event() const { return events != nullptr && index < events->size(); }
};

/// A coroutine. Another one may `co_await` it, as a call.
class [[nodiscard]] Process {
 public:
  // NOLINTBEGIN(readability-identifier-naming, readability-convert-member-functions-to-static)
  struct promise_type;
  using Handle = std::coroutine_handle<promise_type>;

  struct Return : std::suspend_always {
    std::coroutine_handle<> await_suspend(Handle ended) noexcept { return ended.promise().caller; }
  };

  struct promise_type {
    Wait* wait = nullptr;
    std::coroutine_handle<> caller = std::noop_coroutine();

    Process get_return_object() { return Process(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() { return {}; }
    Return final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { throw; }
  };

  bool await_ready() { return false; }
  void await_resume() {}
  // NOLINTEND(readability-identifier-naming, readability-convert-member-functions-to-static)

  Handle await_suspend(Handle caller) {
    handle_.promise().wait = caller.promise().wait;
    handle_.promise().caller = caller;
    return handle_;
  }

  Process(Process&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Process& operator=(Process&&) = delete;
  ~Process() {
    if (handle_) handle_.destroy();
  }

  /// Runs until it must wait, and says for what in `wait`.
  void start(Wait& wait) {
    handle_.promise().wait = &wait;
    handle_.resume();
  }

 private:
  explicit Process(Handle handle) : handle_(handle) {}

  Handle handle_;
};

/// When each event of one kind happens, in order.
class Timeline {
 public:
  struct Awaiter {
    const std::vector<Cycle>& events;
    std::int64_t index;

    [[nodiscard]] bool await_ready() const { return index < std::ssize(events); }
    void await_suspend(Process::Handle waiter) const {
      *waiter.promise().wait = {waiter, &events, static_cast<std::size_t>(index)};
    }
    [[nodiscard]] Cycle await_resume() const { return index < 0 ? kLongAgo : events[index]; }
  };

  void push(Cycle cycle) { events_.push_back(cycle); }
  void push(Cycle cycle, std::size_t count) { events_.insert(events_.end(), count, cycle); }

  /// `co_await` gives the cycle of the event `back` places before `index`, or kLongAgo if there
  /// are fewer. So a queue of depth d has room for entry n after `popped.at(n, d)`.
  [[nodiscard]] Awaiter at(std::size_t index, std::size_t back = 0) const {
    return {events_, static_cast<std::int64_t>(index - back)};
  }

  /// `co_await` waits for that event, but no longer than for a `Turn`.
  [[nodiscard]] auto at_or_turn(std::size_t index, Cycle turn) const {
    struct Either : std::suspend_always {
      Wait wait;
      void await_suspend(Process::Handle waiter) const {
        *waiter.promise().wait = wait;
        waiter.promise().wait->resumes = waiter;
      }
    };
    return Either{{}, {nullptr, &events_, index, turn}};
  }

  /// As `at`, for an event that is known to have been pushed.
  [[nodiscard]] Cycle known(std::size_t index, std::size_t back = 0) const {
    return at(index, back).await_resume();
  }

  [[nodiscard]] Cycle last() const { return known(size(), 1); }
  [[nodiscard]] std::size_t size() const { return events_.size(); }

 private:
  std::vector<Cycle> events_;
};

/// `co_await` waits until nothing can still happen before `cycle`. Only a unit that competes with
/// another needs it. Of two in one cycle, the process that was started first goes first.
struct Turn : std::suspend_always {
  explicit Turn(Cycle when) : cycle(when) {}

  void await_suspend(Process::Handle waiter) const {
    *waiter.promise().wait = {waiter, nullptr, 0, cycle};
  }

  Cycle cycle;
};

/// One core's processes. `memory` takes its turns among them.
template <class Memory>
class Scheduler {
 public:
  Scheduler(std::vector<Process> processes, Memory& memory)
      : processes_(std::move(processes)), waits_(processes_.size()), memory_(&memory) {
    for (std::size_t index = 0; index < waits_.size(); ++index)
      processes_[index].start(waits_[index]);
  }

  /// Runs until all wait for events, or for turns from `end` on. Returns the first of those turns.
  Cycle run_until(Cycle end) {
    while (true) {
      Wait* first = waits_.data();
      bool has_run = false;
      for (Wait& wait : waits_) {
        if (wait.has_its_event()) {
          std::exchange(wait, {}).resumes();
          has_run = true;
        }
        if (wait.turn < first->turn) first = &wait;
      }
      if (has_run) continue;
      if (const Cycle next = std::min(memory_->next_turn(), first->turn); next >= end) return next;
      if (memory_->next_turn() < first->turn) {
        memory_->take_turn();
      } else {
        std::exchange(*first, {}).resumes();
      }
    }
  }

 private:
  std::vector<Process> processes_;
  std::vector<Wait> waits_;
  Memory* memory_;
};

}  // namespace dtrans::timing
