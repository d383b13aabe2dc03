#include "serving/http/listener.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <cstring>
#include <system_error>
#include <utility>

#include "base/support/fail.h"
#include "base/support/strings.h"
#include "serving/http/connections.h"

namespace dtrans::http {
namespace {

// libmicrohttpd keeps a request's headers, and its buffers, within this.
constexpr std::size_t kConnectionBytes = 32 << 10;
// Past the limit, so many more are accepted, to be told so.
constexpr std::size_t kRefusedConnections = 64;

int socket_of(MHD_Connection* connection) {
  return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

// To close a socket with unread bytes resets it, and the client might never read our refusal.
void discard_input(int socket) {
  ::shutdown(socket, SHUT_WR);
  std::array<char, 1 << 14> ignored{};
  pollfd readable{socket, POLLIN, 0};
  for (const Clock::time_point start = Clock::now(); seconds_since(start) < 2;) {
    if (::poll(&readable, 1, 250) <= 0 || ::recv(socket, ignored.data(), ignored.size(), 0) <= 0)
      return;
  }
}

struct Exchange {
  Request request;
  bool is_too_large = false;
  bool was_refused_early = false;
  std::function<std::string()> stream = nullptr;
  std::string piece = {};
  std::size_t sent = 0;  // The bytes of the piece that have been sent.
};

Request head_of(MHD_Connection* connection, const char* method, const char* path) {
  Request request{method, path, {}};
  const auto add = [](void* to, MHD_ValueKind /*kind*/, const char* name, const char* value) {
    std::string& all = static_cast<Request*>(to)->headers[lower_case(name)];
    all.append(all.empty() ? "" : ", ").append(value != nullptr ? value : "");
    return MHD_YES;
  };
  MHD_get_connection_values(connection, MHD_HEADER_KIND, add, &request);
  request.has_left = [socket = socket_of(connection)] {
    pollfd closed{socket, POLLRDHUP, 0};
    return ::poll(&closed, 1, 0) > 0;
  };
  return request;
}

ssize_t read_stream(void* state, std::uint64_t /*offset*/, char* to, std::size_t room) noexcept {
  Exchange& it = *static_cast<Exchange*>(state);
  try {
    if (it.sent == it.piece.size()) {
      it.piece = it.stream();
      it.sent = 0;
    }
  } catch (const std::exception&) {
    return MHD_CONTENT_READER_END_WITH_ERROR;
  }
  if (it.piece.empty()) return MHD_CONTENT_READER_END_OF_STREAM;
  const std::size_t count = it.piece.copy(to, room, it.sent);
  it.sent += count;
  return static_cast<ssize_t>(count);
}

class Daemon final : public Listener {
 public:
  Daemon(const std::string& address, const ServerOptions& options, Handler& handler)
      : handler_(handler),
        most_connections_(options.most_connections),
        connections_(options.idle_seconds, timeout_reply(handler, options.idle_seconds)) {
    sockaddr_in four{AF_INET, htons(options.port), {}, {}};
    sockaddr_in6 six{AF_INET6, htons(options.port), 0, {}, 0};
    const bool is_six = ::inet_pton(AF_INET, address.c_str(), &four.sin_addr) != 1;
    if (is_six) ::inet_pton(AF_INET6, address.c_str(), &six.sin6_addr);
    const unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_INTERNAL_POLLING_THREAD |
                           MHD_USE_POLL | MHD_USE_ITC | (is_six ? MHD_USE_IPv6 : MHD_NO_FLAG);
    daemon_ = MHD_start_daemon(
        flags, options.port, nullptr, nullptr, on_request, this,                              //
        MHD_OPTION_SOCK_ADDR, is_six ? static_cast<void*>(&six) : static_cast<void*>(&four),  //
        MHD_OPTION_CONNECTION_LIMIT, static_cast<unsigned>(most_connections_ + kRefusedConnections),
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, kConnectionBytes,  //
        // A little longer than ours, so that a late request gets its reply.
        MHD_OPTION_CONNECTION_TIMEOUT, static_cast<unsigned>(std::ceil(options.idle_seconds)) + 1,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, this,  //
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, this,    //
        MHD_OPTION_END);
    if (daemon_ == nullptr) {
      fail(ErrorKind::io, "cannot listen on port {} of {}: {}", options.port, address,
           std::generic_category().message(errno));
    }
  }

  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;

  ~Daemon() override {
    MHD_stop_daemon(daemon_);
    if (quiesced_ >= 0) ::close(quiesced_);
  }

  [[nodiscard]] std::uint16_t port() const override {
    return MHD_get_daemon_info(daemon_, MHD_DAEMON_INFO_BIND_PORT)->port;
  }

  // The daemon's thread may still be using the socket, so it is closed later.
  void stop_accepting() override {
    if (quiesced_ >= 0) return;
    quiesced_ = MHD_quiesce_daemon(daemon_);
    ::shutdown(quiesced_, SHUT_RDWR);
  }

  [[nodiscard]] std::size_t open_requests() const override {
    return connections_.count(Connections::State::answering);
  }

 private:
  static std::string timeout_reply(Handler& handler, double seconds) {
    const std::string message =
        fmt::format("the request did not arrive within the limit of {} seconds", seconds);
    const std::string body = handler.error(408, message).body;
    return fmt::format(
        "HTTP/1.1 408 Request Timeout\r\nConnection: close\r\nContent-Type: application/json\r\n"
        "Content-Length: {}\r\n\r\n{}",
        body.size(), body);
  }

  static void on_connection(void* self, MHD_Connection* connection, void** /*state*/,
                            MHD_ConnectionNotificationCode code) {
    Connections& connections = static_cast<Daemon*>(self)->connections_;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
      connections.set(socket_of(connection), Connections::State::receiving);
    } else {
      connections.forget(socket_of(connection));
    }
  }

  static void on_completed(void* self, MHD_Connection* connection, void** state,
                           MHD_RequestTerminationCode /*why*/) {
    const std::unique_ptr<Exchange> exchange(
        static_cast<Exchange*>(std::exchange(*state, nullptr)));
    if (exchange && exchange->was_refused_early) discard_input(socket_of(connection));
    static_cast<Daemon*>(self)->connections_.set(socket_of(connection), Connections::State::idle);
  }

  // Called for the headers, for each piece of the body, and once more at its end.
  static MHD_Result on_request(void* self, MHD_Connection* connection, const char* path,
                               const char* method, const char* /*version*/, const char* bytes,
                               std::size_t* count, void** state) noexcept {
    Daemon& daemon = *static_cast<Daemon*>(self);
    try {
      if (*state == nullptr) {
        *state = new Exchange{head_of(connection, method, path)};
        return daemon.begin(connection, *static_cast<Exchange*>(*state));
      }
      Exchange& it = *static_cast<Exchange*>(*state);
      if (*count == 0) {
        return daemon.send(connection, it, [&] {
          return it.is_too_large ? daemon.too_large() : daemon.handler_.answer(it.request);
        });
      }
      it.is_too_large = it.is_too_large || it.request.body.size() + *count > kLargestBody;
      if (!it.is_too_large) it.request.body.append(bytes, *count);
      *count = 0;
      return MHD_YES;
    } catch (const std::exception&) {
      return MHD_NO;
    }
  }

  MHD_Result begin(MHD_Connection* connection, Exchange& it) {
    const int socket = socket_of(connection);
    connections_.set(socket, Connections::State::receiving);
    std::optional<Reply> refusal = handler_.screen(it.request);
    if (!connections_.is_within(socket, most_connections_)) {
      refusal = handler_.error(
          503, fmt::format("the server has its limit of {} connections", most_connections_));
    } else if (!refusal && leading_number<double>(it.request.header("content-length")) >
                               static_cast<double>(kLargestBody)) {
      refusal = too_large();
    }
    if (!refusal) return MHD_YES;
    it.was_refused_early = true;
    return send(connection, it, [&] { return refusal.value_or(Reply()); });
  }

  Reply too_large() {
    return handler_.error(
        413, fmt::format("the body is larger than the limit of {} MiB", kLargestBody >> 20));
  }

  MHD_Result send(MHD_Connection* connection, Exchange& it, const std::function<Reply()>& make) {
    constexpr std::size_t kStreamBuffer = 4096;
    connections_.set(socket_of(connection), Connections::State::answering);
    Reply reply = make();
    handler_.finish(it.request, reply);
    it.request.body = std::string();
    it.stream = std::move(reply.stream);
    const std::unique_ptr<MHD_Response, decltype(&MHD_destroy_response)> response(
        it.stream ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, kStreamBuffer, read_stream,
                                                      &it, nullptr)
                  : MHD_create_response_from_buffer(reply.body.size(), reply.body.data(),
                                                    MHD_RESPMEM_MUST_COPY),
        MHD_destroy_response);
    if (!response) return MHD_NO;
    reply.headers.emplace_back("Content-Type", reply.type);
    for (const auto& [name, value] : reply.headers)
      MHD_add_response_header(response.get(), name.c_str(), value.c_str());
    return MHD_queue_response(connection, reply.status, response.get());
  }

  Handler& handler_;
  std::size_t most_connections_;
  Connections connections_;
  MHD_Daemon* daemon_ = nullptr;
  int quiesced_ = -1;
};

}  // namespace

std::unique_ptr<Listener> listen(const std::string& address, const ServerOptions& options,
                                 Handler& handler) {
  return std::make_unique<Daemon>(address, options, handler);
}

}  // namespace dtrans::http
