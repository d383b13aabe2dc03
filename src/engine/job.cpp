#include "engine/job.h"

#include <cmath>

#include "base/support/fail.h"
#include "base/support/utf8.h"
#include "engine/logprobs.h"

namespace dtrans::engine {
namespace {

void require_valid_stops(std::span<const std::string> stops) {
  constexpr std::size_t kMostStops = 32;
  constexpr std::size_t kLongestStop = 256;
  if (stops.size() > kMostStops) {
    fail(ErrorKind::invalid_argument, "there are {} stop strings, but the limit is {}",
         stops.size(), kMostStops);
  }
  for (const std::string& stop : stops) {
    require_utf8(stop, "a stop string");
    if (stop.empty() || stop.size() > kLongestStop) {
      fail(ErrorKind::invalid_argument, "a stop string must have from 1 to {} bytes, not {}",
           kLongestStop, stop.size());
    }
  }
}

}  // namespace

std::span<const Token> Job::reusable_prefix() const {
  const std::size_t before_draws = tokens.size() - 1 - unchecked;
  return std::span(tokens).first(
      top_logprobs ? std::min(before_draws, first_scored + logprobs.size() - 1) : before_draws);
}

// The prompt's scores are verified with the first new token.
void Job::mark_unchecked_after(std::size_t verified) {
  unchecked = drawn().size() - verified;
  const std::size_t kept = verified == 0 ? 0 : prompt_tokens + verified - first_scored;
  logprobs.resize(std::min(logprobs.size(), kept));
}

void apply_decoding(const Decoding& decoding, const compiler::Program& program,
                    const Vocabulary* vocabulary, Job& job) {
  require_valid_stops(decoding.stop);
  job.stop = decoding.stop;
  for (const auto& [token, bias] : decoding.logit_bias) {
    require_in_vocabulary(program, {&token, 1});
    if (!std::isfinite(bias)) fail(ErrorKind::invalid_argument, "a logit bias must be finite");
    job.biases.push_back({token, bias});
  }
  if (decoding.logprobs > kMostTopLogprobs) {
    fail(ErrorKind::invalid_argument, "logprobs must be at most {}", kMostTopLogprobs);
  }
  if (decoding.logprobs || decoding.scores_prompt) job.top_logprobs = decoding.logprobs.value_or(0);
  job.first_scored = decoding.scores_prompt ? job.cached + 1 : job.prompt_tokens;

  if (!decoding.json_schema.empty())
    job.grammar.alternatives.push_back({.schema = decoding.json_schema});
  if (vocabulary == nullptr && (!job.stop.empty() || !job.grammar.alternatives.empty()))
    fail(ErrorKind::invalid_argument, "stop strings and schemas need the model's tokenizer");
  if (vocabulary != nullptr && !job.grammar.alternatives.empty())
    std::ignore = vocabulary->match(job.grammar);
}

void require_in_vocabulary(const compiler::Program& program, std::span<const Token> tokens) {
  for (const Token token : tokens) {
    if (token < 0 || static_cast<std::size_t>(token) >= program.vocabulary) {
      fail(ErrorKind::bad_input,
           "token {} is outside the model's vocabulary of {}; is the tokenizer the model's own?",
           token, program.vocabulary);
    }
  }
}

void require_feedable(const compiler::Program& program, std::size_t position,
                      std::span<const Token> tokens) {
  if (tokens.empty()) fail(ErrorKind::invalid_argument, "there are no tokens to feed");
  if (tokens.size() > program.context - position) {
    fail(ErrorKind::limit, "the prompt has {} tokens, but the context holds {}{}", tokens.size(),
         program.context, position == 0 ? "" : fmt::format(", of which {} are in use", position));
  }
  require_in_vocabulary(program, tokens);
}

}  // namespace dtrans::engine
