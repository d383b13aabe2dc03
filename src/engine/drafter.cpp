#include "engine/drafter.h"

#include <algorithm>

namespace dtrans::engine {
namespace {

// The share of a step's time that every further row adds: its attention, its logits, and on a card
// its registers.
constexpr double kRowCost = 0.08;

constexpr double kPriorGuesses = 4;
constexpr double kKeptOfCounts = 0.97;

}  // namespace

RowBudget::RowBudget(std::size_t rows, std::size_t free_rows, std::size_t most_rows)
    : rows_(rows),
      free_rows_(free_rows),
      most_rows_(most_rows),
      expected_(static_cast<double>(rows)) {}

double RowBudget::time_for(std::size_t rows) const {
  const auto count = static_cast<double>(rows);
  return std::max(1.0, count / static_cast<double>(free_rows_)) + kRowCost * (count - 1) + costs_;
}

bool RowBudget::take(double chance, double cost) {
  if (allowed_ == 0 || rows_ >= most_rows_ ||
      (expected_ + chance) / (time_for(rows_ + 1) + cost) <= expected_ / time_for(rows_))
    return false;
  --allowed_;
  ++rows_;
  expected_ += chance;
  costs_ += cost;
  return true;
}

double Acceptance::chance() const {
  return (right_ + prior_ * kPriorGuesses) / (all_ + kPriorGuesses);
}

void Acceptance::count(bool is_right) {
  forget();
  right_ += is_right ? 1 : 0;
  all_ += 1;
}

void Acceptance::forget() {
  right_ *= kKeptOfCounts;
  all_ *= kKeptOfCounts;
}

}  // namespace dtrans::engine
