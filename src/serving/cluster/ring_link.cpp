#include "serving/cluster/ring_link.h"

#include <dlfcn.h>

#include <utility>

#include "base/support/fail.h"
#include "serving/cluster/awake_clock.h"

namespace dtrans::cluster {
namespace {

// Polling MPI without a pause would take a core from the ranks that compute.
constexpr double kShortestPause = 20e-6;
constexpr double kLongestPause = 500e-6;
constexpr double kBackgroundPause = 2e-3;

class Loopback final : public Ring {
 public:
  void send(std::string message) override { messages_.push_back(std::move(message)); }
  [[nodiscard]] bool is_busy() const override { return false; }

  std::optional<std::string> poll() override {
    if (messages_.empty()) return std::nullopt;
    std::string message = std::move(messages_.front());
    messages_.pop_front();
    return message;
  }

 private:
  std::deque<std::string> messages_;
};

}  // namespace

// Open MPI's own plugins look for its symbols in the global scope.
JoinRing load_ring_module() {
  void* const handle = ::dlopen(kRingModule, RTLD_NOW | RTLD_GLOBAL);
  void* const join = handle != nullptr ? ::dlsym(handle, kJoinRing) : nullptr;
  if (join == nullptr) {
    fail(ErrorKind::not_found,
         "several cards need Open MPI, and {} from a dtrans that was built with it (on Debian, "
         "libopenmpi-dev): {}",
         kRingModule, ::dlerror());
  }
  return reinterpret_cast<JoinRing>(join);
}

RingLink::RingLink(const RankConfig& config, StatusReporter& reporter)
    : config_(config),
      reporter_(reporter),
      ring_(config.ranks > 1 ? load_ring_module()(static_cast<int>(config.ranks))
                             : new Loopback()) {
  reporter.joined_ring();
  thread_ = std::jthread([this](const std::stop_token& stop) { progress_loop(stop); });
}

void RingLink::send(const Microbatch& microbatch, Recorder& recorder) {
  std::string packet = pack(microbatch);
  recorder.begin(Operation::send, microbatch.pass, packet.size());
  const std::scoped_lock lock(mutex_);
  ring_->send(std::move(packet));
  poll();
  recorder.end();
}

Microbatch RingLink::receive(Recorder& recorder) {
  recorder.begin(Operation::receive, last_pass_ + 1, 0);
  std::unique_lock lock(mutex_);
  poll();
  for (double pause = kShortestPause; arrived_.empty(); poll()) {
    pause = ring_->is_busy() ? kShortestPause : std::min(2 * pause, kLongestPause);
    lock.unlock();
    pulse(reporter_.monitor());
    sleep_for(pause);
    lock.lock();
  }
  std::string packet = std::move(arrived_.front());
  arrived_.pop_front();
  if (const auto bit = std::exchange(garbled_bit_, std::nullopt)) packet[*bit % packet.size()] ^= 1;
  lock.unlock();

  std::optional<Microbatch> microbatch = unpack<Microbatch>(packet);
  if (!microbatch) reporter_.give_up(Failure::link, "a message to it failed its checksum");
  recorder.end(last_pass_ = microbatch->pass, packet.size());
  return *std::move(microbatch);
}

void RingLink::drop_incoming() {
  const std::scoped_lock lock(mutex_);
  drops_incoming_ = true;
  arrived_.clear();
}

void RingLink::garble(std::uint64_t random_bits) {
  const std::scoped_lock lock(mutex_);
  garbled_bit_ = random_bits;
}

// An MPI error most likely means that a neighbour has died, so it is reported only at the deadline.
void RingLink::poll() {
  try {
    while (std::optional<std::string> message = ring_->poll()) {
      has_received_ |= !drops_incoming_;
      if (!drops_incoming_ && !message->empty()) arrived_.push_back(*std::move(message));
    }
  } catch (const std::runtime_error& error) {
    error_ = fmt::format(" (MPI says {})", error.what());
  }
}

void RingLink::progress_loop(const std::stop_token& stop) {
  AwakeClock clock;
  double last_received = 0;
  double last_keepalive = 0;
  while (!stop.stop_requested()) {
    const double now = clock.now();
    std::unique_lock lock(mutex_);
    if (now - last_keepalive >= kKeepaliveInterval && error_.empty()) {
      ring_->send({});
      last_keepalive = now;
    }
    poll();
    if (std::exchange(has_received_, false)) last_received = now;
    if (now - last_received > config_.deadline()) {
      Heartbeat last;
      last.failure = Failure::link;
      last.receive_timed_out = true;
      last.message = fmt::format("nothing reached it for {} s{}", config_.deadline(), error_);
      lock.unlock();
      reporter_.give_up(last);
    }
    const double pause = ring_->is_busy() ? 10 * kShortestPause : kBackgroundPause;
    lock.unlock();
    sleep_for(config_.ranks > 1 ? pause : kKeepaliveInterval / 2);
  }
}

}  // namespace dtrans::cluster
