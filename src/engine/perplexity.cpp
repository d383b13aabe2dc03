#include "engine/perplexity.h"

#include <algorithm>
#include <vector>

#include "base/numerics/elementary.h"
#include "base/support/fail.h"
#include "engine/softmax.h"

namespace dtrans::engine {
namespace {

constexpr std::size_t kLongestDefaultWindow = 1024;

std::size_t checked_window(std::size_t asked, std::size_t context) {
  const std::size_t window = asked == 0 ? std::min(context, kLongestDefaultWindow) : asked;
  if (window < 2 || window > context) {
    fail(ErrorKind::invalid_argument, "the window must be from 2 to the context of {}, not {}",
         context, window);
  }
  return window;
}

// Sums over the positions so far.
class Scorer {
 public:
  Scorer(Sequence& sequence, Sequence* against, const Monitor& monitor)
      : sequence_(sequence), against_(against), monitor_{.cancel = monitor.cancel} {}

  // Beside another sequence it goes in parts, since that one's logits must be kept meanwhile.
  void add(std::span<const Token> window) {
    constexpr std::size_t kComparedAtOnce = 96;
    const std::size_t fed = window.size() - 1;
    const std::size_t part = against_ != nullptr ? kComparedAtOnce : fed;
    rewind();
    for (std::size_t first = 0; first < fed; first += part)
      add_part(window.subspan(first, std::min(part, fed - first) + 1));
    rewind();
  }

  void finish(Perplexity& result) const {
    const auto count = static_cast<double>(scored_);
    result.scored_tokens = scored_;
    result.perplexity = numerics::exp(std::min(surprise_ / count, 699.0));
    if (against_ == nullptr) return;
    result.kl = divergence_ / count;
    result.top1_agreement = agreements_ / count;
  }

 private:
  void rewind() {
    sequence_.rewind(0);
    if (against_ != nullptr) against_->rewind(0);
  }

  // Its last token is only scored.
  void add_part(std::span<const Token> tokens) {
    const std::span fed = tokens.first(tokens.size() - 1);
    references_.resize(against_ != nullptr ? fed.size() : 0);
    const auto keep = [&](std::size_t index, std::span<const float> logits) {
      references_[index].assign(logits.begin(), logits.end());
    };
    const auto score = [&](std::size_t index, std::span<const float> logits) {
      const float largest = largest_logit(logits);
      powers_.resize(logits.size());
      exponentiate(logits, largest, 1, powers_);
      const float chosen = logits[static_cast<std::size_t>(tokens[index + 1])];
      surprise_ += numerics::log(sum_of(powers_)) + (largest - chosen);
      ++scored_;
      if (against_ != nullptr) compare(references_[index], logits);
    };
    if (against_ != nullptr) against_->feed_each(fed, keep, monitor_);
    sequence_.feed_each(fed, score, monitor_);
  }

  void compare(std::span<const float> reference, std::span<const float> logits) {
    divergence_ += divergence(reference, logits);
    agreements_ += dtrans::sample(reference, {}, 0) == dtrans::sample(logits, {}, 0) ? 1 : 0;
  }

  Sequence& sequence_;
  Sequence* against_;
  Monitor monitor_;
  std::vector<std::vector<float>> references_;
  std::vector<float> powers_;
  std::size_t scored_ = 0;
  double surprise_ = 0;
  double divergence_ = 0;
  double agreements_ = 0;
};

}  // namespace

Perplexity perplexity(Sequence& sequence, std::span<const Token> tokens,
                      const PerplexityOptions& options, Sequence* against,
                      std::optional<Token> bos) {
  Perplexity result{.window = checked_window(options.window, sequence.context())};
  if (tokens.size() < 2) {
    fail(ErrorKind::bad_input, "perplexity needs at least 2 tokens, but the text has {}",
         tokens.size());
  }
  require_in_vocabulary(sequence.program(), tokens);
  if (against != nullptr &&
      (against == &sequence || against->program().vocabulary != sequence.program().vocabulary))
    fail(ErrorKind::invalid_argument,
         "a comparison needs another session, with the same vocabulary");

  Scorer scorer(sequence, against, options.monitor);
  const std::size_t step = result.window - (bos ? 1 : 0);
  for (std::size_t first = 0; first + (bos ? 0 : 1) < tokens.size(); first += step) {
    const std::span text = tokens.subspan(first, std::min(step, tokens.size() - first));
    std::vector<Token> window(bos ? 1 : 0, bos.value_or(0));
    window.insert(window.end(), text.begin(), text.end());
    scorer.add(window);
    report(options.monitor,
           {"scoring", first + text.size(), tokens.size(), Progress::Unit::tokens});
  }
  scorer.finish(result);
  return result;
}

}  // namespace dtrans::engine
