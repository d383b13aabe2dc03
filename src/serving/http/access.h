// Who may use the server. A web page on another site can make a browser send requests to loopback,
// or have its own name resolve to it, so the Origin and the Host are checked as well as the key.
#pragma once

#include "serving/http/listener.h"

namespace dtrans::http {

struct Refusal {
  int status;
  std::string message;
};

class Access {
 public:
  /// Throws if the host has no address, or is open to others with neither a key nor a waiver.
  explicit Access(const ServerOptions& options);

  /// Numeric.
  [[nodiscard]] const std::string& address() const { return address_; }

  [[nodiscard]] std::optional<Refusal> check(const Request& request, bool needs_key) const;
  /// Whether it comes from another site's page, which the options allow.
  [[nodiscard]] bool is_cross_origin(const Request& request) const;

 private:
  [[nodiscard]] bool knows_host(std::string_view header) const;

  std::string address_;
  bool is_loopback_;
  std::string key_;
  std::vector<std::string> hosts_;
  std::vector<std::string> origins_;
};

}  // namespace dtrans::http
