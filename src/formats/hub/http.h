// HTTP through libcurl. Redirects are followed here, so that the token goes to the endpoint only.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "dtrans/types.h"
#include "formats/hub/settings.h"

namespace dtrans::hub {

struct Response {
  long status = 0;
  std::map<std::string, std::string> headers;  ///< Names in lower case.
  std::string failure;                         ///< Why the transfer broke off, if it did.
  std::string redirect;

  [[nodiscard]] std::string header(const std::string& name) const;
  /// Whether asking again might go better.
  [[nodiscard]] bool is_transient() const;
};

class HttpClient {
 public:
  /// Is given the body of a 200 or 206 reply, piece by piece.
  using Sink = std::function<void(long status, std::string_view bytes)>;

  HttpClient(Settings settings, Monitor monitor);

  /// Stops at the reply that describes the file, which for a large one is a redirect.
  Response head(std::string url);
  Response get(std::string url, std::uint64_t first_byte, const Sink& sink);

 private:
  Response request(const std::string& url, std::uint64_t first_byte, const Sink* sink);
  [[nodiscard]] bool is_on_endpoint(const std::string& url) const;

  Settings settings_;
  Monitor monitor_;
  std::shared_ptr<void> handle_;  // Reused, and the connection with it.
};

/// Percent-encodes all but the slashes.
std::string escape_path(std::string_view path);

}  // namespace dtrans::hub
