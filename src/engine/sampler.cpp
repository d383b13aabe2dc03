#include "engine/sampler.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <vector>

#include "base/support/fail.h"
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
std::optional<Token> draw_from(Kept kept, std::size_t vocabulary, double share) {
  std::ranges::sort(kept, {}, &engine::SparseValue::index);
  double remaining = share * engine::sum_of(kept, vocabulary);
  for (const auto& [token, power] : kept) {
    remaining -= power;
    if (remaining < 0) return static_cast<Token>(token);
  }
  return std::nullopt;
}

// A logit that is likely to lie just below those whose powers reach `wanted`. Sorting only the
// tokens above it saves most of the work; the result does not depend on it.
float guess_cut(std::span<const float> logits, std::span<const float> powers, double wanted,
                double total) {
  // Even all the tokens together could not make up the rest with powers this small.
  const auto negligible = static_cast<float>((total - wanted) / static_cast<double>(powers.size()));
  // By the top bits of a power, which is at most 1: eight bins for each factor of two.
  struct Bin {
    double sum = 0;
    float least_logit = std::numeric_limits<float>::infinity();
  };
  std::array<Bin, 1024> bins;
  for (std::size_t token = 0; token < powers.size(); ++token) {
    if (powers[token] < negligible) continue;
    Bin& bin = bins[std::bit_cast<std::uint32_t>(powers[token]) >> 20 & 1023];
    bin.sum += powers[token];
    bin.least_logit = std::min(bin.least_logit, logits[token]);
  }
  double reached = 0;
  for (std::size_t index = bins.size(); index-- > 0;) {
    reached += bins[index].sum;
    if (reached > wanted) return bins[index].least_logit;
  }
  return -std::numeric_limits<float>::infinity();
}

// The fewest of the likeliest tokens whose powers reach `top_p` of the total.
Kept nucleus_of(std::span<const float> logits, std::span<const float> powers, double top_p) {
  const double total = engine::sum_of(powers);
  Kept kept;
  for (const float cut :
       {guess_cut(logits, powers, top_p * total, total), -std::numeric_limits<float>::infinity()}) {
    std::vector<std::pair<float, std::uint32_t>> ranked;
    for (std::uint32_t token = 0; token < logits.size(); ++token) {
      if (logits[token] >= cut) ranked.emplace_back(-logits[token], token);
    }
    std::ranges::sort(ranked);
    kept.clear();
    double reached = 0;
    for (const auto& [negated, token] : ranked) {
      kept.push_back({token, powers[token]});
      reached += powers[token];
      if (reached >= top_p * total) return kept;
    }
    if (ranked.size() == logits.size()) break;
  }
  return kept;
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
  return draw_from(std::move(kept), vocabulary, uniform(sampling.seed, position))
      .value_or(top.tokens[0]);
}

}  // namespace

void engine::require_valid(const Sampling& sampling) {
  if (!std::isfinite(sampling.temperature) || sampling.temperature < 0) {
    fail(ErrorKind::invalid_argument, "the temperature must be 0 or more, not {}",
         sampling.temperature);
  }
  if (std::isnan(sampling.top_p) || sampling.top_p < 0 || sampling.top_p > 1) {
    fail(ErrorKind::invalid_argument, "top-p must be from 0 to 1, not {}", sampling.top_p);
  }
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
  const auto likeliest =
      static_cast<Token>(std::find(logits.begin(), logits.end(), largest) - logits.begin());
  if (sampling.temperature == 0) return likeliest;

  if (engine::TopLogits top; sampling.top_k > 0 && sampling.top_k < logits.size()) {
    engine::select_top(logits, sampling.top_k, top);
    return sample_top({top.values, top.tokens}, logits.size(), sampling, position);
  }
  std::vector<float> powers(logits.size());
  engine::exponentiate(logits, largest, sampling.temperature, powers);
  const double share = uniform(sampling.seed, position);
  if (sampling.top_k > 0 || sampling.top_p < 1)
    return draw_from(nucleus_of(logits, powers, sampling.top_p), logits.size(), share)
        .value_or(likeliest);

  double remaining = share * engine::sum_of(powers);
  for (std::size_t token = 0; token < powers.size(); ++token) {
    remaining -= powers[token];
    if (remaining < 0) return static_cast<Token>(token);
  }
  return likeliest;
}

}  // namespace dtrans
