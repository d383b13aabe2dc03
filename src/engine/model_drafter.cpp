#include "engine/model_drafter.h"

#include <map>

#include "base/support/fail.h"
#include "engine/engine.h"

namespace dtrans::engine {
namespace {

class ModelDrafter final : public Drafter {
 public:
  ModelDrafter(const compiler::Program& target, compiler::Program draft, const OpenDevice& open)
      : program_(std::move(draft)),
        cost_(static_cast<double>(program_.weight_bytes()) /
              static_cast<double>(target.weight_bytes())),
        device_(open(program_)),
        engine_(program_, *device_, {}) {}

  std::vector<Token> draft(const Job& job, std::size_t slot, RowBudget& budget) override {
    Slot& it = slots_[slot];
    const std::size_t shared = common_prefix(it.tokens, job.tokens);
    learn(it, shared);
    it.tokens.resize(shared);
    it.first_drafted = shared;
    it.computed = std::min({it.computed, shared, job.tokens.size() - 1});
    if (job.tokens.size() >= program_.context || !budget.take(acceptance_.chance(), cost_))
      return {};

    engine_.submit({.tokens = job.tokens,
                    .prompt_tokens = job.prompt_tokens,
                    .max_tokens = program_.context,
                    .sampling = job.sampling,
                    .slot = slot,
                    .cached = it.computed,
                    .biases = job.biases});
    std::vector<Token> drafted = draw(budget);
    it.first_drafted = job.tokens.size();
    it.tokens = job.tokens;
    it.tokens.insert(it.tokens.end(), drafted.begin(), drafted.end());
    it.computed = it.tokens.size() - 1;
    return drafted;
  }

 private:
  struct Slot {
    std::vector<Token> tokens;  // Of the job, and then of the last draft.
    std::size_t first_drafted = 0;
    std::size_t computed = 0;  // Positions in the draft model's KV cache.
  };

  void learn(const Slot& it, std::size_t shared) {
    if (shared < it.first_drafted || it.first_drafted == it.tokens.size()) {
      acceptance_.forget();
      return;
    }
    for (std::size_t kept = it.first_drafted; kept < shared; ++kept) acceptance_.count(true);
    if (shared < it.tokens.size()) acceptance_.count(false);
  }

  // The first token has its row already.
  std::vector<Token> draw(RowBudget& budget) {
    std::vector<Token> drafted;
    for (double chance = acceptance_.chance(); engine_.size() > 0;) {
      const StepResult step = engine_.step({});
      if (step.drawn.empty()) continue;
      drafted.push_back(step.drawn.front().token);
      chance *= acceptance_.chance();
      if (!budget.take(chance, cost_)) engine_.cancel(Job().id);
    }
    engine_.take_result();
    return drafted;
  }

  compiler::Program program_;
  double cost_;
  std::unique_ptr<Device> device_;
  Engine engine_;
  std::map<std::size_t, Slot> slots_;
  Acceptance acceptance_{0.7};
};

}  // namespace

std::unique_ptr<Drafter> make_model_drafter(const compiler::Program& target,
                                            compiler::Program draft, const OpenDevice& open) {
  if (draft.vocabulary != target.vocabulary) {
    fail(ErrorKind::invalid_argument,
         "the draft model has a vocabulary of {}, but the model has {}; they need one tokenizer",
         draft.vocabulary, target.vocabulary);
  }
  draft.context = std::min(draft.context, target.context);
  if (draft.has_state()) {
    fail(ErrorKind::unsupported,
         "a draft model cannot have recurrent state, or a window that is shorter than the context");
  }
  return std::make_unique<ModelDrafter>(target, std::move(draft), open);
}

}  // namespace dtrans::engine
