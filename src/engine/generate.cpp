#include "engine/generate.h"

#include <algorithm>

#include "base/support/clock.h"
#include "base/support/digest.h"
#include "base/support/fail.h"
#include "engine/sampler.h"

namespace dtrans::engine {

Generation generate(Sequence& sequence, std::span<const Token> prompt, std::span<const Token> eos,
                    const GenerateOptions& options, const std::function<bool(Token)>& on_token) {
  require_valid(options.sampling);
  Generation result;
  Digest digest;

  const auto draw_tokens = [&](std::span<const float> logits) {
    const Clock::time_point start = Clock::now();
    while (result.tokens.size() < options.max_tokens) {
      if (!result.tokens.empty()) {
        if (sequence.position() == sequence.context()) return StopReason::context;
        if (is_cancelled(options.monitor)) return StopReason::cancelled;
        logits = sequence.feed({&result.tokens.back(), 1}, {.cancel = options.monitor.cancel});
        result.decode_seconds = seconds_since(start);
        ++result.decode_steps;
      }
      digest.add(std::as_bytes(logits));
      const Token token = sample(logits, options.sampling, sequence.position());
      if (!options.ignore_eos && std::find(eos.begin(), eos.end(), token) != eos.end()) {
        return StopReason::eos;
      }
      result.tokens.push_back(token);
      if (!on_token(token)) return StopReason::cancelled;
    }
    return StopReason::length;
  };

  const Cycles before = sequence.device().cycles();
  std::optional<Cycles> prefilled;
  try {
    const Clock::time_point start = Clock::now();
    const std::span<const float> logits = sequence.feed(prompt, options.monitor);
    result.prefill_seconds = seconds_since(start);
    prefilled = sequence.device().cycles();
    result.stop_reason = draw_tokens(logits);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::cancelled) throw;
    result.stop_reason = StopReason::cancelled;
  }
  result.logits_digest = digest.value();
  result.accelerator =
      sequence.device().report_since(before, prefilled.value_or(sequence.device().cycles()));
  return result;
}

}  // namespace dtrans::engine
