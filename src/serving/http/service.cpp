#include "serving/http/service.h"

#include <utility>

#include "base/support/fail.h"

namespace dtrans::http {

Service::Service(const loader::LoadedModel& model, const ServerOptions& options,
                 const Sampling& sampling, const Estimator& estimate)
    : options_(options),
      access_(options),
      scheduler_(options.most_queued, metrics_,
                 {[this] { announce(); }, [this] { return has_drained(); }}),
      routes_(model, options, sampling, access_, scheduler_, metrics_, estimate),
      listener_(listen(access_.address(), options, routes_)) {}

// Requests are still open only if the model has failed. They get a moment to say so.
Service::~Service() {
  scheduler_.fail_all("the server has stopped, since its model failed");
  for (const Clock::time_point start = Clock::now();
       listener_->open_requests() > 0 && seconds_since(start) < 1;)
    sleep_for(0.01);
}

void Service::announce() {
  if (std::exchange(is_announced_, true) || !options_.on_listening) return;
  const std::string& host = options_.host;
  const bool is_ipv6 = host.find(':') != std::string::npos;
  options_.on_listening(
      fmt::format("http://{}:{}", is_ipv6 ? "[" + host + "]" : host, listener_->port()));
}

bool Service::has_drained() {
  if (!is_cancelled(options_.monitor)) return false;
  if (!std::exchange(is_draining_, true)) {
    routes_.drain();
    listener_->stop_accepting();
    if (const std::size_t open = listener_->open_requests(); open > 0)
      notify(options_.monitor,
             fmt::format("finishing {} open request{}", open, open == 1 ? "" : "s"));
  }
  return listener_->open_requests() == 0;
}

}  // namespace dtrans::http
