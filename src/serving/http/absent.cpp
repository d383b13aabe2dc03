// Stands in for listener.cpp in a build without libmicrohttpd.
#include "base/support/fail.h"
#include "serving/http/listener.h"

namespace dtrans::http {

std::unique_ptr<Listener> listen(const std::string& /*address*/, const ServerOptions& /*options*/,
                                 Handler& /*handler*/) {
  fail(ErrorKind::unsupported,
       "this dtrans was built without libmicrohttpd, so it cannot serve; see docs/install.md");
}

}  // namespace dtrans::http
