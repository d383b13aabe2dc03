#include "engine/logprobs.h"

#include "base/numerics/elementary.h"
#include "engine/softmax.h"
#include "engine/top_logits.h"

namespace dtrans::engine {

Logprobs logprobs_of(std::span<const float> logits, Token chosen, std::size_t top) {
  const float largest = largest_logit(logits);
  std::vector<float> powers(logits.size());
  exponentiate(logits, largest, 1, powers);
  const double log_of_sum = largest + numerics::log(sum_of(powers));
  const auto of = [&](Token token) {
    return TokenLogprob{token, static_cast<float>(logits[token] - log_of_sum)};
  };

  Logprobs result{of(chosen), {}};
  TopLogits likeliest;
  if (top > 0) select_top(logits, std::min(top, logits.size()), likeliest);
  for (const Token token : likeliest.tokens) result.top.push_back(of(token));
  return result;
}

}  // namespace dtrans::engine
