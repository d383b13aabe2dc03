// A drafter that knows each job's text, and gets about one token in four wrong.
#pragma once

#include <functional>

#include "engine/drafter.h"
#include "helpers/random_model.h"

namespace dtrans::test {

class NoisyDrafter final : public engine::Drafter {
 public:
  /// Gives a job's prompt, and all that it will draw.
  using Text = std::function<std::vector<Token>(const engine::Job&)>;

  NoisyDrafter(Text text, Random& random) : text_(std::move(text)), random_(random) {}

  std::vector<Token> draft(const engine::Job& job, std::size_t /*slot*/,
                           engine::RowBudget& budget) override {
    const std::vector<Token> text = text_(job);
    std::vector<Token> drafted;
    for (std::size_t at = job.tokens.size(); budget.take(1); ++at)
      drafted.push_back(at < text.size() && random_.from(0, 3) > 0 ? text[at] : 1);
    return drafted;
  }

 private:
  Text text_;
  Random& random_;
};

}  // namespace dtrans::test
