#include "devices/udp/link.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <random>

#include "base/support/fail.h"

namespace dtrans::udp {
namespace {

// A board answers in a tenth of a millisecond, and its simulation may take a thousand times that.
constexpr double kLeastTimeout = 0.005;
constexpr double kMostTimeout = 0.5;
constexpr std::chrono::milliseconds kHeartbeatInterval(500);

// Numbers wrap round.
bool is_before(std::uint32_t number, std::uint32_t other) {
  return static_cast<std::int32_t>(number - other) < 0;
}

std::string_view problem_of(Status status) {
  switch (status) {
    case Status::held: return "has been taken by another host";
    case Status::not_open: return "has been reset, or used by another host, so it lost the model";
    case Status::illegal: return "refused a request; is the hardware file that of its bitstream?";
    case Status::no_dram: return "has not started its DRAM";
    case Status::done:
    case Status::early: break;
  }
  return "gave an answer that is not of the protocol";
}

}  // namespace

Link::Link(std::string_view address, double deadline, const Monitor& monitor)
    : deadline_(deadline), session_(std::random_device()()) {
  const sockaddr_in board = resolve(address);
  name_ = "the board at " + to_text(board);
  socket_.connect(board);
  take_board(monitor);

  // An idle host would otherwise look like one that has gone.
  heartbeat_ = std::jthread([this](const std::stop_token& stop) {
    const Packet heartbeat = encode({Opcode::heartbeat}, session_, 0);
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleep;
    while (!sleep.wait_for(lock, stop, kHeartbeatInterval, [&] { return stop.stop_requested(); }))
      socket_.send(heartbeat);
  });
}

Link::~Link() {
  try {
    deadline_ = std::min(deadline_, 1.0);
    flush();
    exchange(Opcode::close, next_number_, {});
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): its lease frees the board.
  }
}

// A host that was killed holds the board until its lease runs out, so that long is worth waiting.
void Link::take_board(const Monitor& monitor) {
  const Clock::time_point start = Clock::now();
  for (bool is_first = true;; is_first = false) {
    const Reply state = exchange(Opcode::query, 0, monitor);
    if (state.status == Status::done &&
        exchange(Opcode::open, state.expected, monitor).status == Status::done) {
      next_number_ = state.expected + 1;
      return;
    }
    if (seconds_since(start) > std::min(deadline_, kLeaseSeconds + 1)) {
      give_up(
          fmt::format("is held by another host; it is free when that one ends, or has been "
                      "silent for {} s",
                      kLeaseSeconds));
    }
    if (is_first) notify(monitor, fmt::format("waiting for another host to leave {}", name_));
    sleep_for(0.1);
  }
}

// For a request that is alone on the link, and whose status the caller judges.
Reply Link::exchange(Opcode opcode, std::uint32_t number, const Monitor& monitor) {
  const Packet packet = encode({opcode}, session_, number);
  for (double silent_seconds = 0;; count_silence(silent_seconds)) {
    throw_if_cancelled(monitor);
    socket_.send(packet);
    const Clock::time_point sent = Clock::now();
    timeout_ = std::min(timeout_, deadline_ - silent_seconds);
    while (seconds_since(sent) < timeout_) {
      std::optional<Reply> reply = receive(timeout_ - seconds_since(sent));
      if (reply && reply->number == number) return std::move(*reply);
    }
  }
}

// A query's number must match no request in flight and no earlier query. The `open` uses a number
// up, so that the next query's differs.
Reply Link::query(const Monitor& monitor) {
  call({Opcode::open});
  return exchange(Opcode::query, ~next_number_, monitor);
}

std::optional<Reply> Link::receive(double seconds) {
  const std::optional<Datagram> datagram = socket_.receive(seconds);
  std::optional<Reply> reply = datagram ? parse_reply(datagram->bytes) : std::nullopt;
  if (!reply || reply->session != session_) return std::nullopt;
  if (reply->version != kProtocolVersion) {
    give_up(
        fmt::format("has a bitstream from another release of dtrans: its protocol is version "
                    "{}, not {}; run `dtrans bitstream` and load it again",
                    reply->version, kProtocolVersion));
  }
  return reply;
}

void Link::post(const Request& request, std::span<std::uint8_t> into) {
  wait_until_fewer_than(kWindow);
  const std::uint32_t number = next_number_++;
  pending_.push_back(
      {request.opcode, number, encode(request, session_, number), into, Clock::now()});
  socket_.send(pending_.back().packet);
}

void Link::flush() { wait_until_fewer_than(1); }

std::uint32_t Link::call(const Request& request) {
  post(request);
  flush();
  return value_;
}

void Link::wait_until_fewer_than(std::size_t pending) {
  if (!failure_.empty()) throw Error(ErrorKind::device, failure_);
  double silent_seconds = 0;
  for (Clock::time_point since = Clock::now(); pending_.size() >= pending;) {
    const std::optional<Reply> reply = receive(timeout_ - seconds_since(since));
    if (reply && take(*reply)) {
      silent_seconds = 0;
      since = Clock::now();
    } else if (seconds_since(since) >= timeout_) {
      count_silence(silent_seconds);
      send_again();
      since = Clock::now();
    }
  }
}

// Returns whether the window has moved.
bool Link::take(const Reply& reply) {
  const auto request = std::ranges::find(pending_, reply.number, &Pending::number);
  if (request == pending_.end()) return false;
  if (reply.status == Status::done) {
    answer(*request, reply);
  } else if (reply.status != Status::early) {
    give_up(std::string(problem_of(reply.status)));
  }

  // A later reply stands for the lost reply to a write, but a read needs its own.
  for (Pending& it : pending_) {
    const bool reads = it.opcode == Opcode::read_memory || it.opcode == Opcode::read_register;
    it.is_answered = it.is_answered || (!reads && is_before(it.number, reply.expected));
  }
  const std::size_t before = pending_.size();
  while (!pending_.empty() && pending_.front().is_answered) pending_.pop_front();

  // One loss makes all the later requests early, and one round of repeats serves them all.
  if (reply.status == Status::early &&
      std::exchange(went_back_to_, reply.expected) != reply.expected)
    send_again();
  return pending_.size() < before;
}

void Link::answer(Pending& request, const Reply& reply) {
  if (reply.payload.size() != request.into.size()) give_up(std::string(problem_of(reply.status)));
  if (std::exchange(request.is_answered, true)) return;
  std::ranges::copy(reply.payload, request.into.begin());
  if (request.opcode == Opcode::read_register) value_ = reply.value;
  // The reply to a repeated request may be to either copy, so it times neither (Karn's rule).
  if (request.is_repeated) return;
  round_trip_ += (seconds_since(request.sent) - round_trip_) / 8;
  timeout_ = std::clamp(4 * round_trip_, kLeastTimeout, kMostTimeout);
}

void Link::send_again() {
  for (Pending& it : pending_) {
    if (it.is_answered) continue;
    socket_.send(it.packet);
    it.is_repeated = true;
    ++repeats_;
  }
}

// It adds up timeouts, not the clock's time, so that a host that was itself held up blames no
// board.
void Link::count_silence(double& silent_seconds) {
  silent_seconds += timeout_;
  if (silent_seconds >= deadline_ - 1e-6) {
    give_up(fmt::format("has not answered for {} s{}", deadline_,
                        socket_.complaint().empty() ? "" : ": " + socket_.complaint()));
  }
  timeout_ = std::min({2 * timeout_, kMostTimeout, deadline_ / 4, deadline_ - silent_seconds});
}

void Link::give_up(const std::string& problem) {
  pending_.clear();
  heartbeat_.request_stop();
  failure_ = name_ + " " + problem;
  throw Error(ErrorKind::device, failure_);
}

}  // namespace dtrans::udp
