// Changes a job's logits before a draw: its biases, then its penalties, then its grammar. What it
// does depends only on the job's tokens so far, so a job that resumes elsewhere draws the same.
#pragma once

#include "engine/job.h"

namespace dtrans::engine {

class LogitsProcessor {
 public:
  /// If so, a draw needs all the logits.
  static bool is_needed(const Job& job);

  /// For the draw at `position`, which never falls from one call to the next. False if the grammar
  /// has reached its end.
  bool apply(const Job& job, std::size_t position, const Vocabulary* vocabulary,
             std::span<float> logits);

 private:
  std::unique_ptr<Matcher> matcher_;
  std::size_t matched_ = 0;  // The new tokens that the matcher has accepted.
};

}  // namespace dtrans::engine
