// What each path answers. docs/server.md lists them.
#pragma once

#include <atomic>

#include "serving/http/access.h"
#include "serving/http/metrics.h"
#include "serving/openai/request.h"

namespace dtrans::http {

class Scheduler;

/// What a card would take over a request of these lengths.
using Estimator = std::function<AcceleratorReport(std::size_t prompt, std::size_t new_tokens)>;

class Routes final : public Handler {
 public:
  /// All of these must outlive it.
  Routes(const loader::LoadedModel& model, const ServerOptions& options, const Sampling& sampling,
         const Access& access, Scheduler& scheduler, Metrics& metrics, const Estimator& estimate);

  /// From now on, new requests are refused.
  void drain() { is_draining_ = true; }

  std::optional<Reply> screen(const Request& request) override;
  Reply answer(const Request& request) override;
  Reply error(int status, std::string_view message) override;
  void finish(const Request& request, Reply& reply) override;

 private:
  struct Route {
    std::string_view method;
    bool needs_key;
    std::function<Reply(const Request&)> answer;
  };

  [[nodiscard]] const Route* find(const Request& request) const;
  Reply generate(openai::Route route, const Request& request);
  [[nodiscard]] Reply models(const Request& request) const;
  [[nodiscard]] Reply tokenize(const Request& request) const;
  [[nodiscard]] Reply detokenize(const Request& request) const;
  Reply estimate(const Request& request);

  const loader::LoadedModel& model_;
  const ServerOptions& options_;
  const Access& access_;
  Scheduler& scheduler_;
  Metrics& metrics_;
  const Estimator& estimate_;
  openai::RequestReader reader_;
  std::string name_;
  std::int64_t started_;
  std::map<std::string_view, Route> routes_;
  std::atomic<bool> is_draining_ = false;
  std::mutex estimating_;
};

}  // namespace dtrans::http
