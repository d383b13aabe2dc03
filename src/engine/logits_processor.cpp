#include "engine/logits_processor.h"

#include <algorithm>

#include "engine/sampler.h"

namespace dtrans::engine {
namespace {

// Calls `visit` once for each token, with the times that it is there.
template <class Visit>
void for_each_distinct(std::span<const Token> tokens, const Visit& visit) {
  std::vector<Token> sorted(tokens.begin(), tokens.end());
  std::ranges::sort(sorted);
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto end = std::upper_bound(first, sorted.end(), *first);
    visit(*first, static_cast<double>(end - first));
    first = end;
  }
}

void penalise(const Sampling& sampling, std::span<const Token> all, std::span<const Token> reply,
              std::span<float> logits) {
  if (const auto factor = static_cast<float>(sampling.repetition_penalty); factor != 1) {
    for_each_distinct(all, [&](Token token, double /*times*/) {
      float& logit = logits[token];
      logit = logit < 0 ? logit * factor : logit / factor;
    });
  }
  if (sampling.presence_penalty == 0 && sampling.frequency_penalty == 0) return;
  for_each_distinct(reply, [&](Token token, double times) {
    logits[token] -=
        static_cast<float>(sampling.presence_penalty + times * sampling.frequency_penalty);
  });
}

}  // namespace

bool LogitsProcessor::is_needed(const Job& job) {
  return has_penalties(job.sampling) || !job.biases.empty() || !job.grammar.alternatives.empty();
}

bool LogitsProcessor::apply(const Job& job, std::size_t position, const Vocabulary* vocabulary,
                            std::span<float> logits) {
  const std::span all = std::span(job.tokens).first(position);
  const std::span reply = all.subspan(job.prompt_tokens);
  for (const auto& [token, bias] : job.biases) logits[token] += bias;
  penalise(job.sampling, all, reply, logits);
  if (job.grammar.alternatives.empty()) return true;

  if (!matcher_) matcher_ = vocabulary->match(job.grammar);
  for (; matched_ < reply.size(); ++matched_) matcher_->accept(reply[matched_]);
  return matcher_->mask(logits, job.eos);
}

}  // namespace dtrans::engine
