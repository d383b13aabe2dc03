// Ends the connections that take too long over a request. libmicrohttpd's own timeout starts again
// with every byte, so a client that trickles could keep its connection for ever.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "base/support/clock.h"

namespace dtrans::http {

/// Any thread may call these. A connection is known by its socket.
class Connections {
 public:
  enum class State {
    idle,       ///< Between requests. It is closed in silence.
    receiving,  ///< It gets the reply for a timeout.
    answering,  ///< It has no deadline.
  };

  /// `timeout_reply` is a whole HTTP reply.
  Connections(double seconds, std::string timeout_reply);

  /// The deadline runs from when a connection opens or becomes idle.
  void set(int socket, State state);
  void forget(int socket);

  /// Whether it was among the first `most` of those that are open.
  [[nodiscard]] bool is_within(int socket, std::size_t most) const;
  [[nodiscard]] std::size_t count(State state) const;

 private:
  struct Connection {
    State state;
    Clock::time_point since;
    std::uint64_t number;
    bool is_ended = false;
  };

  void end_the_late();

  double seconds_;
  std::string timeout_reply_;
  mutable std::mutex mutex_;
  std::map<int, Connection> open_;
  std::uint64_t opened_ = 0;
  std::jthread watcher_;
};

}  // namespace dtrans::http
