#include "serving/cluster/courier.h"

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

Courier::Courier(const Plan& plan, Voice& voice)
    : plan_(plan), voice_(voice), ring_(plan.ranks > 1 ? load_ring_module()() : new Loopback()) {
  voice.joined_ring();
  thread_ = std::jthread([this](const std::stop_token& stop) { attend(stop); });
}

void Courier::send(const Parcel& parcel, Recorder& recorder) {
  std::string packet = pack(parcel);
  recorder.begin(Operation::send, parcel.pass, packet.size());
  const std::scoped_lock lock(mutex_);
  ring_->send(std::move(packet));
  poll();
  recorder.end();
}

Parcel Courier::receive(Recorder& recorder) {
  recorder.begin(Operation::receive, last_pass_ + 1, 0);
  std::unique_lock lock(mutex_);
  poll();
  for (double pause = kShortestPause; arrived_.empty(); poll()) {
    pause = ring_->is_busy() ? kShortestPause : std::min(2 * pause, kLongestPause);
    lock.unlock();
    pulse(voice_.monitor());
    sleep_for(pause);
    lock.lock();
  }
  std::string packet = std::move(arrived_.front());
  arrived_.pop_front();
  if (const auto bit = std::exchange(garbled_bit_, std::nullopt)) packet[*bit % packet.size()] ^= 1;
  lock.unlock();

  std::optional<Parcel> parcel = unpack<Parcel>(packet);
  if (!parcel) voice_.give_up(Failure::link, "a message to it failed its checksum");
  recorder.end(last_pass_ = parcel->pass, packet.size());
  return *std::move(parcel);
}

void Courier::go_deaf() {
  const std::scoped_lock lock(mutex_);
  is_deaf_ = true;
  arrived_.clear();
}

void Courier::garble(std::uint64_t random_bits) {
  const std::scoped_lock lock(mutex_);
  garbled_bit_ = random_bits;
}

// An error of MPI's most likely means that a neighbour has died, so it waits for the deadline too.
void Courier::poll() {
  try {
    while (std::optional<std::string> message = ring_->poll()) {
      has_heard_ |= !is_deaf_;
      if (!is_deaf_ && !message->empty()) arrived_.push_back(*std::move(message));
    }
  } catch (const std::runtime_error& error) {
    error_ = fmt::format(" (MPI says {})", error.what());
  }
}

void Courier::attend(const std::stop_token& stop) {
  AwakeClock clock;
  double heard = 0;
  double signalled = 0;
  while (!stop.stop_requested()) {
    const double now = clock.now();
    std::unique_lock lock(mutex_);
    if (now - signalled >= kBetweenSigns && error_.empty()) {
      ring_->send({});
      signalled = now;
    }
    poll();
    if (std::exchange(has_heard_, false)) heard = now;
    if (now - heard > plan_.deadline()) {
      Beat word;
      word.failure = Failure::link;
      word.hears_nothing = true;
      word.message = fmt::format("nothing reached it for {} s{}", plan_.deadline(), error_);
      lock.unlock();
      voice_.give_up(word);
    }
    const double pause = ring_->is_busy() ? 10 * kShortestPause : kBackgroundPause;
    lock.unlock();
    sleep_for(plan_.ranks > 1 ? pause : kBetweenSigns / 2);
  }
}

}  // namespace dtrans::cluster
