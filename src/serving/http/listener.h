// HTTP itself, on libmicrohttpd. Each connection has a thread, so a handler may wait.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "dtrans/server.h"

namespace dtrans::http {

inline constexpr std::size_t kLargestBody = 8 << 20;

struct Request {
  std::string method;
  std::string path;
  std::map<std::string, std::string, std::less<>> headers;  ///< By their names in lower case.
  std::string body = {};
  std::function<bool()> has_left = nullptr;  ///< Whether the client has closed the connection.

  /// Empty if it has none.
  [[nodiscard]] std::string_view header(std::string_view name) const {
    const auto found = headers.find(name);
    return found != headers.end() ? std::string_view(found->second) : std::string_view();
  }
};

struct Reply {
  int status = 200;
  std::string body = {};
  std::string type = "application/json";
  /// In place of the body: waits for each piece, and gives an empty one at the end.
  std::function<std::string()> stream = nullptr;
  std::vector<std::pair<std::string, std::string>> headers = {};
};

/// Called from the connections' threads.
class Handler {
 public:
  virtual ~Handler() = default;

  /// Sees a request before its body is read, and may refuse it.
  virtual std::optional<Reply> screen(const Request& request) = 0;
  virtual Reply answer(const Request& request) = 0;
  virtual Reply error(int status, std::string_view message) = 0;
  /// Sees every reply before it is sent.
  virtual void finish(const Request& request, Reply& reply) = 0;
};

/// Its destructor closes every connection, and waits for their handlers.
class Listener {
 public:
  virtual ~Listener() = default;

  [[nodiscard]] virtual std::uint16_t port() const = 0;
  /// Refuses new connections from now on.
  virtual void stop_accepting() = 0;
  /// Requests that have arrived whole, and whose replies have not all been sent.
  [[nodiscard]] virtual std::size_t open_requests() const = 0;
};

/// `address` is numeric. `handler` must outlive the listener.
std::unique_ptr<Listener> listen(const std::string& address, const ServerOptions& options,
                                 Handler& handler);

}  // namespace dtrans::http
