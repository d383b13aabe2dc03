#include "serving/http/scheduler.h"

#include <sys/eventfd.h>

#include <utility>

namespace dtrans::http {

Scheduler::Ticket::~Ticket() {
  const std::scoped_lock lock(scheduler_.mutex_);
  for (const std::uint64_t id : ids_) {
    const auto open = scheduler_.open_.find(id);
    if (open == scheduler_.open_.end()) continue;
    ++scheduler_.metrics_.cancelled_jobs;
    open->second.mailbox = nullptr;
    if (scheduler_.waiting_.erase(id) > 0) scheduler_.open_.erase(open);
  }
  scheduler_.update_gauges();
}

// A request with more choices than the queue holds is still taken when the queue is empty.
bool Scheduler::Ticket::submit(const std::vector<engine::Job>& jobs) {
  const std::scoped_lock lock(scheduler_.mutex_);
  auto& waiting = scheduler_.waiting_;
  if (!waiting.empty() && waiting.size() + jobs.size() > scheduler_.most_waiting_) return false;
  mailbox_.news.error = scheduler_.failure_;
  for (const engine::Job& job : jobs) {
    const std::uint64_t id = ++scheduler_.last_id_;
    scheduler_.open_.emplace(id, Open{&mailbox_, ids_.size()});
    ids_.push_back(id);
    (waiting[id] = job).id = id;
  }
  scheduler_.update_gauges();
  ::eventfd_write(scheduler_.arrivals(), 1);
  return true;
}

News Scheduler::Ticket::wait(double seconds) {
  std::unique_lock lock(scheduler_.mutex_);
  const News& news = mailbox_.news;
  if (news.updates.empty() && news.error.empty())
    mailbox_.arrived.wait_for(lock, std::chrono::duration<double>(seconds));
  return std::exchange(mailbox_.news, {});
}

Scheduler::Scheduler(std::size_t most_waiting, Metrics& metrics, Hooks hooks)
    : most_waiting_(most_waiting),
      metrics_(metrics),
      hooks_(std::move(hooks)),
      arrivals_("the server's queue", ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

void Scheduler::fail_all(const std::string& error) {
  const std::scoped_lock lock(mutex_);
  failure_ = error;
  for (const auto& [id, open] : open_) {
    if (open.mailbox == nullptr) continue;
    open.mailbox->news.error = error;
    open.mailbox->arrived.notify_one();
  }
}

std::size_t Scheduler::left() const {
  const std::scoped_lock lock(mutex_);
  return open_.size();
}

void Scheduler::on_running() {
  eventfd_t ignored = 0;
  ::eventfd_read(arrivals(), &ignored);
  hooks_.on_running();
}

std::optional<engine::Job> Scheduler::take() {
  const std::scoped_lock lock(mutex_);
  if (waiting_.empty()) return std::nullopt;
  engine::Job job = std::move(waiting_.extract(waiting_.begin()).mapped());
  if (Open& open = open_.at(job.id); !std::exchange(open.has_started, true))
    metrics_.queue_time.add(seconds_since(open.arrived));
  update_gauges();
  return job;
}

void Scheduler::requeue(engine::Job job) {
  const std::scoped_lock lock(mutex_);
  const std::uint64_t id = job.id;
  if (open_.at(id).mailbox == nullptr) {
    open_.erase(id);
  } else {
    waiting_[id] = std::move(job);
  }
  update_gauges();
}

bool Scheduler::is_cancelled(std::uint64_t job) const {
  const std::scoped_lock lock(mutex_);
  return open_.at(job).mailbox == nullptr;
}

void Scheduler::confirm(const engine::Job& job, std::size_t verified) {
  const std::scoped_lock lock(mutex_);
  deliver(job, verified, false);
}

void Scheduler::end(engine::Job job) {
  const std::scoped_lock lock(mutex_);
  metrics_.prompt_tokens += job.prompt_tokens;
  metrics_.cached_tokens += job.cached;
  deliver(job, job.drawn().size(), true);
  open_.erase(job.id);
  update_gauges();
}

void Scheduler::deliver(const engine::Job& job, std::size_t tokens, bool is_last) {
  Open& open = open_.at(job.id);
  if (open.mailbox == nullptr) return;
  if (open.sent_tokens == 0 && tokens > 0)
    metrics_.time_to_first_token.add(seconds_since(open.arrived));
  const std::span more = job.drawn().first(tokens).subspan(open.sent_tokens);
  const std::span scores =
      std::span(job.logprobs)
          .first(std::min(job.logprobs.size(), job.prompt_tokens + tokens - job.first_scored))
          .subspan(open.sent_logprobs);
  open.sent_tokens += more.size();
  open.sent_logprobs += scores.size();
  metrics_.generated_tokens += more.size();

  News& news = open.mailbox->news;
  if (is_last && !job.error.empty()) {
    news.error = job.error;
  } else {
    news.updates.push_back({open.choice,
                            {more.begin(), more.end()},
                            {scores.begin(), scores.end()},
                            is_last ? job.stop_reason : std::nullopt,
                            job.cached});
  }
  if (is_last || open.mailbox->wakes_for_tokens) open.mailbox->arrived.notify_one();
}

void Scheduler::update_gauges() {
  metrics_.waiting_jobs = waiting_.size();
  metrics_.running_jobs = open_.size() - waiting_.size();
}

}  // namespace dtrans::http
