#include "serving/http/access.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/support/fail.h"
#include "base/support/strings.h"
#include "base/support/utf8.h"

namespace dtrans::http {
namespace {

// IPv4 if it has both, since that is what most clients try for `localhost`.
std::string resolve(const std::string& host) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(host.c_str(), nullptr, &hints, &found); error != 0)
    fail(ErrorKind::invalid_argument, "the host {} has no address: {}", quote(host),
         ::gai_strerror(error));
  const addrinfo* chosen = found;
  for (const addrinfo* it = found->ai_next; it != nullptr && chosen->ai_family != AF_INET;
       it = it->ai_next) {
    if (it->ai_family == AF_INET) chosen = it;
  }
  std::array<char, NI_MAXHOST> text{};
  ::getnameinfo(chosen->ai_addr, chosen->ai_addrlen, text.data(), text.size(), nullptr, 0,
                NI_NUMERICHOST);
  ::freeaddrinfo(found);
  return text.data();
}

bool is_address(const std::string& name) {
  in6_addr bytes{};
  return ::inet_pton(AF_INET, name.c_str(), &bytes) == 1 ||
         ::inet_pton(AF_INET6, name.c_str(), &bytes) == 1;
}

bool is_loopback(const std::string& name) {
  return is_address(name) && (name.starts_with("127.") || name == "::1");
}

// It takes as long wherever they differ, so timing says nothing of the key.
bool is_same_secret(std::string_view given, std::string_view secret) {
  unsigned differences = given.size() == secret.size() ? 0 : 1;
  for (std::size_t at = 0; at < given.size(); ++at)
    differences |= static_cast<unsigned char>(given[at] ^ secret[at % secret.size()]);
  return differences == 0;
}

}  // namespace

Access::Access(const ServerOptions& options)
    : address_(resolve(options.host)),
      is_loopback_(is_loopback(address_)),
      key_(options.api_key),
      hosts_({"localhost", lower_case(options.host)}) {
  if (!is_loopback_ && key_.empty() && !options.allows_no_key) {
    fail(
        ErrorKind::invalid_argument,
        "other machines can reach {}, so it needs --api-key KEY; or --no-api-key, to let anyone in",
        quote(options.host));
  }
  if (std::array<char, 256> own{}; !is_loopback_ && ::gethostname(own.data(), own.size() - 1) == 0)
    hosts_.push_back(lower_case(own.data()));
  for (const std::string& host : options.allowed_hosts) hosts_.push_back(lower_case(host));
  for (const std::string& origin : options.allowed_origins)
    origins_.push_back(lower_case(origin.substr(0, origin.find_last_not_of('/') + 1)));
}

// A name can be made to resolve to us by anyone; an address cannot. Where others can reach us,
// clients know us by many names, and the key keeps strangers out.
bool Access::knows_host(std::string_view header) const {
  const std::string name =
      lower_case(std::string(header.starts_with('[') ? header.substr(1, header.find(']') - 1)
                                                     : header.substr(0, header.find(':'))));
  if (std::ranges::count(hosts_, name) > 0) return true;
  return is_loopback_ ? is_loopback(name) : is_address(name) || !key_.empty();
}

bool Access::is_cross_origin(const Request& request) const {
  return std::ranges::count(origins_, lower_case(std::string(request.header("origin")))) > 0;
}

std::optional<Refusal> Access::check(const Request& request, bool needs_key) const {
  const std::string host(request.header("host"));
  if (request.headers.contains("host") && !knows_host(host)) {
    return Refusal{403, fmt::format("the Host {} is not this server's; --allow-host adds a name",
                                    quote(host))};
  }
  const std::string_view origin = request.header("origin");
  if (request.headers.contains("origin") && origin != "http://" + host &&
      origin != "https://" + host && !is_cross_origin(request)) {
    return Refusal{403,
                   fmt::format("a page from {} may not use this server; --allow-origin lets it",
                               quote(origin))};
  }
  if (!needs_key || key_.empty()) return std::nullopt;
  constexpr std::string_view kScheme = "bearer ";
  const std::string_view given = request.header("authorization");
  if (lower_case(std::string(given.substr(0, kScheme.size()))) == kScheme &&
      is_same_secret(given.substr(kScheme.size()), key_))
    return std::nullopt;
  return Refusal{401, "the API key is missing or wrong; send it as `Authorization: Bearer KEY`"};
}

}  // namespace dtrans::http
