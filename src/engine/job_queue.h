// Where jobs come from, and where their results go: a batch's files, or a server's clients. An
// Engine in this process works through one, and so does the supervisor of a cluster.
#pragma once

#include "engine/engine.h"

namespace dtrans::engine {

/// One thread calls all of these.
class JobQueue {
 public:
  virtual ~JobQueue() = default;

  /// The jobs that have not ended.
  [[nodiscard]] virtual std::size_t left() const = 0;
  /// Whether none is left, and none will come.
  [[nodiscard]] virtual bool is_finished() const { return left() == 0; }
  /// Becomes readable when there may be a job to take; -1 if jobs never arrive by themselves.
  [[nodiscard]] virtual int arrivals() const { return -1; }

  /// The next job to start, if there is one now.
  virtual std::optional<Job> take() = 0;
  /// Takes back a job whose replica failed.
  virtual void requeue(Job job) = 0;
  /// Asked about a job that was taken. A cancelled job still has to end.
  [[nodiscard]] virtual bool is_cancelled(std::uint64_t /*job*/) const { return false; }

  /// Is given tokens as they are drawn. If a check fails later, others may replace them.
  virtual void record(std::span<const Drawn> /*tokens*/) {}
  /// The job's first so many new tokens, and their scores, will not change.
  virtual void confirm(const Job& /*job*/, std::size_t /*verified*/) {}
  virtual void end(Job job) = 0;

  /// Called each time round the loop, once a device is ready for jobs.
  virtual void on_running() {}
  virtual void on_interruption() {}
  virtual void on_cycles(std::uint64_t /*of cards*/) {}
};

/// Runs the queue's jobs until it is finished. Returns the seconds spent on rows that had not been
/// computed before.
double work_through(JobQueue& queue, const compiler::Program& program, Device& device,
                    const Config& config, const Monitor& monitor);

}  // namespace dtrans::engine
