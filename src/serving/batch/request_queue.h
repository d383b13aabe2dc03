// The request queue of a batch. It hands requests out in order, takes back those whose replica
// failed, and writes their tokens to the journal and their results to the output.
#pragma once

#include "serving/batch/journal.h"
#include "serving/batch/results.h"

namespace dtrans::batch {

/// Where a batch keeps its work.
inline std::filesystem::path state_folder(const std::filesystem::path& output) {
  return output.native() + ".state";
}

class RequestQueue {
 public:
  /// What it needs of the model.
  struct TextCodec {
    Requests::Encode encode;
    std::function<std::string(const engine::Job&)> decode;
    std::function<void(std::span<const Token>)> require_in_vocabulary;
  };

  /// Resumes from what `results` and `journal` hold.
  RequestQueue(Requests& requests, Journal& journal, Results& results, const Defaults& defaults,
               TextCodec codec);

  /// The requests that have not ended.
  [[nodiscard]] std::size_t left() const {
    return requests_.count() - std::min(results_.ended(), requests_.count());
  }
  [[nodiscard]] Progress progress() const;
  [[nodiscard]] std::size_t new_tokens() const { return new_tokens_; }

  /// The oldest unassigned request. Null if there is none, or if too many results are waiting for
  /// an older one.
  std::optional<engine::Job> take();
  void requeue(engine::Job job);

  void record(std::span<const engine::Drawn> tokens);
  void record_interruption() { journal_.add_resume(); }
  void end(engine::Job job);

 private:
  Requests& requests_;
  Journal& journal_;
  Results& results_;
  Defaults defaults_;
  TextCodec codec_;

  // By request.
  std::map<std::uint64_t, RecoveredTokens> recovered_;
  std::map<std::uint64_t, engine::Job> requeued_;
  std::map<std::uint64_t, std::string> ids_;
  std::size_t new_tokens_ = 0;
};

}  // namespace dtrans::batch
