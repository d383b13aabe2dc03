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

}  // namespace

Perplexity perplexity(Sequence& sequence, std::span<const Token> tokens,
                      const PerplexityOptions& options) {
  Perplexity result{.window = checked_window(options.window, sequence.context())};
  if (tokens.size() < 2) {
    fail(ErrorKind::bad_input, "perplexity needs at least 2 tokens, but the text has {}",
         tokens.size());
  }
  require_in_vocabulary(sequence.program(), tokens);

  double surprise = 0;
  std::vector<float> powers;
  sequence.rewind(0);
  for (std::size_t first = 0; first + 1 < tokens.size(); first += result.window) {
    const auto window = tokens.subspan(first, std::min(result.window, tokens.size() - first));
    const auto score_next = [&](std::size_t index, std::span<const float> logits) {
      const float largest = largest_logit(logits);
      powers.resize(logits.size());
      exponentiate(logits, largest, 1, powers);
      const float chosen = logits[static_cast<std::size_t>(window[index + 1])];
      surprise += numerics::log(sum_of(powers)) + (largest - chosen);
      ++result.scored_tokens;
    };
    sequence.feed_each(window.first(window.size() - 1), score_next,
                       {.cancel = options.monitor.cancel});
    sequence.rewind(0);
    report(options.monitor,
           {"scoring", first + window.size(), tokens.size(), Progress::Unit::tokens});
  }
  const double mean = surprise / static_cast<double>(result.scored_tokens);
  result.perplexity = numerics::exp(std::min(mean, 699.0));
  return result;
}

}  // namespace dtrans::engine
