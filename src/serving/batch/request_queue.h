// The request queue of a batch. It hands jobs out in order, takes back those whose replica failed,
// and writes their tokens to the journal and their results to the output.
#pragma once

#include "engine/job_queue.h"
#include "serving/batch/journal.h"
#include "serving/batch/requests.h"
#include "serving/batch/results.h"

namespace dtrans::batch {

/// Where a batch keeps its work.
inline std::filesystem::path state_folder(const std::filesystem::path& output) {
  return output.native() + ".state";
}

class RequestQueue final : public engine::JobQueue {
 public:
  /// Resumes from what `results` and `journal` hold. All of these must outlive it.
  RequestQueue(Requests& requests, Journal& journal, Results& results,
               const loader::LoadedModel& model, const openai::RequestReader& reader,
               const Monitor& monitor);

  [[nodiscard]] std::size_t left() const override;
  /// Also returns nothing while too many results are waiting for an older one.
  std::optional<engine::Job> take() override;
  void requeue(engine::Job job) override;
  void record(std::span<const engine::Drawn> tokens) override;
  void end(engine::Job job) override;
  void on_running() override { report_progress(); }
  void on_interruption() override { journal_.add_resume(); }

  void report_progress() const;
  [[nodiscard]] std::size_t new_tokens() const { return new_tokens_; }

 private:
  struct OpenRequest {
    Request request;
    std::size_t jobs_left;
  };

  void open(Request request);
  void write_result(const Request& request);

  Requests& requests_;
  Journal& journal_;
  Results& results_;
  const loader::LoadedModel& model_;
  const openai::RequestReader& reader_;
  const Monitor& monitor_;

  std::map<std::uint64_t, OpenRequest> open_;  // By request.
  // By job.
  std::map<std::uint64_t, RecoveredTokens> recovered_;
  std::map<std::uint64_t, engine::Job> unassigned_;

  std::size_t extra_jobs_ = 0;  // Unfinished jobs beyond the first of each request.
  std::size_t new_tokens_ = 0;
  bool has_remarked_on_keys_ = false;
};

}  // namespace dtrans::batch
