#include "engine/sampler.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <vector>

#include "base/support/fail.h"
#include "engine/nucleus.h"
#include "engine/softmax.h"

namespace dtrans {
namespace {

// SplitMix64's output function.
std::uint64_t mix(std::uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

// In [0, 1). There is no generator state, so a resumed request draws what it would have drawn.
double uniform(std::uint64_t seed, std::size_t position) {
  constexpr std::uint64_t kGolden = 0x9E3779B97F4A7C15;
  return static_cast<double>(mix(mix(seed + kGolden) + kGolden * (position + 1)) >> 11) * 0x1p-53;
}

using Kept = std::vector<engine::SparseValue>;

// The draw walks the tokens in the order of their ids, as it does when all are kept.
// The likeliest token's power is 1, so a power is its share of that token's probability.
std::optional<Token> draw_from(Kept kept, std::size_t vocabulary, double min_p, double share) {
  std::erase_if(kept, [&](const engine::SparseValue& it) { return it.value < min_p; });
  double remaining = share * engine::sum_of(kept, vocabulary);
  for (const auto& [token, power] : kept) {
    remaining -= power;
    if (remaining < 0) return static_cast<Token>(token);
  }
  return std::nullopt;
}

// Top-k, then top-p.
Token sample_top(const engine::RowLogits& top, std::size_t vocabulary, const Sampling& sampling,
                 std::size_t position) {
  const float largest = engine::largest_logit(top.values);
  if (sampling.temperature == 0) return top.tokens[0];
  std::vector<float> powers(sampling.top_k);
  engine::exponentiate(top.values.first(powers.size()), largest, sampling.temperature, powers);
  const double total = std::accumulate(powers.begin(), powers.end(), 0.0);

  Kept kept;
  double reached = 0;
  for (const float power : powers) {
    kept.push_back({static_cast<std::size_t>(top.tokens[kept.size()]), power});
    reached += power;
    if (reached >= sampling.top_p * total) break;
  }
  std::ranges::sort(kept, {}, &engine::SparseValue::index);
  return draw_from(std::move(kept), vocabulary, sampling.min_p, uniform(sampling.seed, position))
      .value_or(top.tokens[0]);
}

}  // namespace

void engine::require_valid(const Sampling& sampling) {
  if (!std::isfinite(sampling.temperature) || sampling.temperature < 0) {
    fail(ErrorKind::invalid_argument, "the temperature must be 0 or more, not {}",
         sampling.temperature);
  }
  const auto require = [](std::string_view name, double value, double least, double most) {
    if (!(value >= least && value <= most))
      fail(ErrorKind::invalid_argument, "{} must be from {} to {}, not {}", name, least, most,
           value);
  };
  require("top-p", sampling.top_p, 0, 1);
  require("min-p", sampling.min_p, 0, 1);
  require("the repetition penalty", sampling.repetition_penalty, 0.01, 100);
  require("the presence penalty", sampling.presence_penalty, -2, 2);
  require("the frequency penalty", sampling.frequency_penalty, -2, 2);
}

std::size_t engine::candidates_for(const Sampling& sampling, std::size_t vocabulary) {
  if (sampling.temperature == 0) return 1;
  return sampling.top_k > 0 ? std::min(sampling.top_k, vocabulary) : vocabulary;
}

Token engine::sample(const RowLogits& logits, std::size_t vocabulary, const Sampling& sampling,
                     std::size_t position) {
  if (logits.tokens.empty()) return dtrans::sample(logits.values, sampling, position);
  return sample_top(logits, vocabulary, sampling, position);
}

Token sample(std::span<const float> logits, const Sampling& sampling, std::size_t position) {
  engine::require_valid(sampling);
  if (logits.empty()) fail(ErrorKind::invalid_argument, "there are no logits to sample from");
  const float largest = engine::largest_logit(logits);
  const auto likeliest = [&] {
    return static_cast<Token>(std::ranges::find(logits, largest) - logits.begin());
  };
  if (sampling.temperature == 0) return likeliest();

  if (engine::TopLogits top; sampling.top_k > 0 && sampling.top_k < logits.size()) {
    engine::select_top(logits, sampling.top_k, top);
    return sample_top({top.values, top.tokens}, logits.size(), sampling, position);
  }
  std::vector<float> powers(logits.size());
  engine::exponentiate(logits, largest, sampling.temperature, powers);
  const double share = uniform(sampling.seed, position);
  if (sampling.top_k > 0 || sampling.top_p < 1) {
    const std::optional<Token> drawn =
        draw_from(engine::nucleus_of(logits, powers, largest, sampling.temperature, sampling.top_p),
                  logits.size(), sampling.min_p, share);
    return drawn ? *drawn : likeliest();
  }

  if (sampling.min_p > 0)
    std::ranges::replace_if(
        powers, [&](float power) { return power < sampling.min_p; }, 0.0F);
  double remaining = share * engine::sum_of(powers);
  for (std::size_t token = 0; token < powers.size(); ++token) {
    remaining -= powers[token];
    if (remaining < 0) return static_cast<Token>(token);
  }
  return likeliest();
}

}  // namespace dtrans
