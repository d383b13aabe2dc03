// Between the connections' threads and the one that runs the model. Jobs wait here in order of
// arrival, and their verified tokens go to the request that they belong to.
#pragma once

#include <condition_variable>

#include "base/support/clock.h"
#include "base/support/file.h"
#include "engine/job_queue.h"
#include "serving/http/metrics.h"
#include "serving/openai/response.h"

namespace dtrans::http {

/// What has happened to a request's jobs since it last asked.
struct News {
  std::vector<openai::Update> updates;
  std::string error;  ///< If there is one, nothing more will come.
};

class Scheduler final : public engine::JobQueue {
  struct Mailbox {
    News news;
    bool wakes_for_tokens;
    std::condition_variable arrived = {};
  };

 public:
  /// A request's hold on its jobs. Its destructor cancels those that have not ended.
  class Ticket {
   public:
    Ticket(Scheduler& scheduler, bool streams) : scheduler_(scheduler), mailbox_{{}, streams} {}
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

    /// False, and none is queued, if the queue has no room for them.
    bool submit(const std::vector<engine::Job>& jobs);
    /// Waits for news, for at most `seconds`.
    News wait(double seconds);

   private:
    Scheduler& scheduler_;
    Mailbox mailbox_;
    std::vector<std::uint64_t> ids_;
  };

  /// These run on the model's thread: the first each time round its loop, and the second to ask
  /// whether the server has drained.
  struct Hooks {
    std::function<void()> on_running;
    std::function<bool()> has_drained;
  };

  Scheduler(std::size_t most_waiting, Metrics& metrics, Hooks hooks);

  /// Ends every request, now and later, with this error.
  void fail_all(const std::string& error);

  [[nodiscard]] std::size_t left() const override;
  [[nodiscard]] bool is_finished() const override { return hooks_.has_drained() && left() == 0; }
  [[nodiscard]] int arrivals() const override { return arrivals_.descriptor(); }
  std::optional<engine::Job> take() override;
  void requeue(engine::Job job) override;
  [[nodiscard]] bool is_cancelled(std::uint64_t job) const override;
  void confirm(const engine::Job& job, std::size_t verified) override;
  void end(engine::Job job) override;
  void on_running() override;
  void on_interruption() override { ++metrics_.interruptions; }
  void on_cycles(std::uint64_t cycles) override { metrics_.card_cycles += cycles; }

 private:
  struct Open {
    Mailbox* mailbox;  // Null once its client has left.
    std::size_t choice;
    Clock::time_point arrived = Clock::now();
    bool has_started = false;
    std::size_t sent_tokens = 0;
    std::size_t sent_logprobs = 0;
  };

  // With the lock held.
  void deliver(const engine::Job& job, std::size_t tokens, bool is_last);
  void update_gauges();

  std::size_t most_waiting_;
  Metrics& metrics_;
  Hooks hooks_;
  File arrivals_;

  mutable std::mutex mutex_;
  std::map<std::uint64_t, Open> open_;
  std::map<std::uint64_t, engine::Job> waiting_;  // Ids count up, so the oldest is first.
  std::uint64_t last_id_ = 0;
  std::string failure_;
};

}  // namespace dtrans::http
