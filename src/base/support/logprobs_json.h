// Log-probabilities in the JSON of `run`, `chat` and `batch`. nlohmann finds these by their names.
#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>

#include "dtrans/sampling.h"

namespace dtrans {

/// JSON has no infinity, so this is the least, as in OpenAI's API.
inline double finite_logprob(float logprob) { return std::max<double>(logprob, -9999); }

inline void to_json(nlohmann::ordered_json& fields, const TokenLogprob& it) {
  fields = {{"token", it.token}, {"logprob", finite_logprob(it.logprob)}};
}

inline void to_json(nlohmann::ordered_json& fields, const Logprobs& it) {
  to_json(fields, it.chosen);
  fields["top_logprobs"] = it.top;
}

}  // namespace dtrans
