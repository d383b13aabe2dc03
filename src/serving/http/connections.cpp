#include "serving/http/connections.h"

#include <sys/socket.h>

#include <algorithm>
#include <utility>

namespace dtrans::http {

Connections::Connections(double seconds, std::string timeout_reply)
    : seconds_(seconds),
      timeout_reply_(std::move(timeout_reply)),
      watcher_([this](const std::stop_token& stop) {
        for (; !stop.stop_requested(); sleep_for(0.1)) end_the_late();
      }) {}

void Connections::set(int socket, State state) {
  const std::scoped_lock lock(mutex_);
  Connection& it =
      open_.try_emplace(socket, Connection{state, Clock::now(), ++opened_}).first->second;
  if (state == State::idle) it.since = Clock::now();
  it.state = state;
}

void Connections::forget(int socket) {
  const std::scoped_lock lock(mutex_);
  open_.erase(socket);
}

bool Connections::is_within(int socket, std::size_t most) const {
  const std::scoped_lock lock(mutex_);
  const std::uint64_t own = open_.at(socket).number;
  const auto is_older = [&](const auto& it) { return it.second.number < own; };
  return static_cast<std::size_t>(std::ranges::count_if(open_, is_older)) < most;
}

std::size_t Connections::count(State state) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::count(open_, state, [](const auto& it) { return it.second.state; });
}

void Connections::end_the_late() {
  const std::scoped_lock lock(mutex_);
  for (auto& [socket, it] : open_) {
    if (it.state == State::answering || seconds_since(it.since) < seconds_ ||
        std::exchange(it.is_ended, true))
      continue;
    if (it.state == State::receiving)
      ::send(socket, timeout_reply_.data(), timeout_reply_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    ::shutdown(socket, SHUT_RDWR);
  }
}

}  // namespace dtrans::http
