// Speculative decoding: a drafter guesses a job's next tokens, and they join its row in one step.
// Each position is drawn just as it would be alone, and a guess is kept only while it equals the
// draw. So a drafter changes how long a text takes, and never the text.
#pragma once

#include <memory>
#include <vector>

#include "engine/job.h"

namespace dtrans::engine {

/// Gives a step's spare rows to the guesses that raise its expected tokens for its time. It reads
/// no clock, so the same requests are drafted alike in every run.
class RowBudget {
 public:
  /// For a step that has `rows` so far, on a device that takes `free_rows` in the time of one.
  RowBudget(std::size_t rows, std::size_t free_rows, std::size_t most_rows);

  /// Sets how many tokens the next job's draft may have.
  void allow(std::size_t tokens) { allowed_ = tokens; }

  /// Takes a row, if that is worth it for a token that is kept with this `chance`. `cost` is what
  /// making the guess takes, as a share of a step.
  bool take(double chance, double cost = 0);

 private:
  [[nodiscard]] double time_for(std::size_t rows) const;

  std::size_t rows_;
  std::size_t free_rows_;
  std::size_t most_rows_;
  std::size_t allowed_ = 0;
  double expected_;
  double costs_ = 0;
};

/// How often guesses of one kind have lately been right.
class Acceptance {
 public:
  explicit Acceptance(double prior) : prior_(prior) {}

  [[nodiscard]] double chance() const;
  void count(bool is_right);
  /// Drifts back to the prior, so that a kind which is no longer tried gets another chance.
  void forget();

 private:
  double prior_;
  double right_ = 0;
  double all_ = 0;
};

class Drafter {
 public:
  virtual ~Drafter() = default;

  /// The tokens that it expects after the job's, for each of which it has taken a row.
  virtual std::vector<Token> draft(const Job& job, std::size_t slot, RowBudget& budget) = 0;

  /// Is shown each job that has ended.
  virtual void remember(const Job& /*job*/) {}
};

struct Drafting {
  std::shared_ptr<Drafter> drafter = nullptr;  ///< Null for no speculation. One engine may use it.
  std::size_t most_tokens = 0;                 ///< The longest draft.
};

}  // namespace dtrans::engine
