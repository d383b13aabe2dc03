// Choosing the next token.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dtrans/export.h"
#include "dtrans/types.h"

namespace dtrans {

struct Sampling {
  double temperature = 0;  ///< 0 takes the most likely token.
  std::size_t top_k = 0;   ///< Keeps this many of the most likely tokens; 0 keeps all.
  double top_p = 1;        ///< Then keeps the fewest whose probabilities reach this; at least one.
  std::uint64_t seed = 0;
  double min_p = 0;  ///< Then keeps those with this share of the likeliest one's probability.
  /// As in transformers: divides the positive logits, and multiplies the negative ones, of the
  /// tokens in the prompt and the reply.
  double repetition_penalty = 1;
  /// As in OpenAI's API: taken from the logit of each token in the reply, once.
  double presence_penalty = 0;
  /// Taken from a token's logit once for each time that it is in the reply.
  double frequency_penalty = 0;
};

/// What else shapes a reply, and what is reported of it.
struct Decoding {
  /// The reply ends before the first of these that it spells. At most 32, of 256 bytes each.
  std::vector<std::string> stop = {};
  std::map<Token, float> logit_bias = {};  ///< Added to the logits, before any penalty.
  /// Reports each new token's log-probability, and this many of the likeliest tokens, up to 20.
  std::optional<std::size_t> logprobs = {};
  bool scores_prompt = false;  ///< Does that for the prompt too, from its second token on.
  /// If set, the reply is JSON that meets it. docs/chat.md lists the keywords that it may have.
  std::string json_schema = {};
};

/// A log-probability as the model gives it, before any temperature, penalty, bias or schema.
struct TokenLogprob {
  Token token = 0;
  float logprob = 0;
};

/// The log-probabilities at one position.
struct Logprobs {
  TokenLogprob chosen;
  std::vector<TokenLogprob> top;  ///< From the likeliest down.
};

/// Draws the token for `position`. The result depends on the arguments alone, on every machine.
/// It sees no earlier tokens, so it applies no penalty.
DTRANS_API Token sample(std::span<const float> logits, const Sampling& sampling,
                        std::size_t position);

}  // namespace dtrans
