// A whole server but for what runs the model, which works through its queue.
#pragma once

#include "serving/http/routes.h"
#include "serving/http/scheduler.h"

namespace dtrans::http {

/// It listens from when it is made. Once `Monitor::cancel` is set it takes no new request, and its
/// queue is finished when the open ones have been answered.
class Service {
 public:
  /// All of these must outlive it.
  Service(const loader::LoadedModel& model, const ServerOptions& options, const Sampling& sampling,
          const Estimator& estimate);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  engine::JobQueue& queue() { return scheduler_; }

 private:
  void announce();
  bool has_drained();

  const ServerOptions& options_;
  Access access_;
  Metrics metrics_;
  Scheduler scheduler_;
  Routes routes_;
  std::unique_ptr<Listener> listener_;
  bool is_announced_ = false;
  bool is_draining_ = false;
};

}  // namespace dtrans::http
