#include "engine/sampler.h"

#include <algorithm>
#include <cmath>
#include <numeric>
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

// The tokens from most to least likely, sorted only as far as anyone looks.
class Ranking {
 public:
  explicit Ranking(std::span<const float> logits) : logits_(logits), order_(logits.size()) {
    std::iota(order_.begin(), order_.end(), 0U);
  }

  std::size_t token_at(std::size_t rank) {
    if (rank >= sorted_) {
      const auto is_likelier = [this](std::uint32_t left, std::uint32_t right) {
        return logits_[left] != logits_[right] ? logits_[left] > logits_[right] : left < right;
      };
      const std::size_t end = std::min(8 * rank + 64, order_.size());
      std::partial_sort(order_.data() + sorted_, order_.data() + end, order_.data() + order_.size(),
                        is_likelier);
      sorted_ = end;
    }
    return order_[rank];
  }

 private:
  std::span<const float> logits_;
  std::vector<std::uint32_t> order_;
  std::size_t sorted_ = 0;
};

// Sets to zero the powers of the tokens that top-p rules out.
void keep_nucleus(std::span<const float> logits, double top_p, std::vector<float>& powers) {
  Ranking ranking(logits);
  const double total = engine::sum_of(powers);
  std::vector<float> kept(powers.size());
  double reached = 0;
  for (std::size_t rank = 0; rank < logits.size(); ++rank) {
    const std::size_t token = ranking.token_at(rank);
    kept[token] = powers[token];
    reached += powers[token];
    if (reached >= top_p * total) break;
  }
  powers = std::move(kept);
}

// Top-k, then top-p. The draw walks the tokens in the order of their ids, as it does without top-k.
Token sample_top(const engine::RowLogits& top, std::size_t vocabulary, const Sampling& sampling,
                 std::size_t position) {
  const float largest = engine::largest_logit(top.values);
  if (sampling.temperature == 0) return top.tokens[0];
  std::vector<float> powers(sampling.top_k);
  engine::exponentiate(top.values.first(powers.size()), largest, sampling.temperature, powers);
  const double total = std::accumulate(powers.begin(), powers.end(), 0.0);

  std::vector<engine::SparseValue> kept;
  double reached = 0;
  for (const float power : powers) {
    kept.push_back({static_cast<std::size_t>(top.tokens[kept.size()]), power});
    reached += power;
    if (reached >= sampling.top_p * total) break;
  }
  std::ranges::sort(kept, {}, &engine::SparseValue::index);
  double remaining = uniform(sampling.seed, position) * engine::sum_of(kept, vocabulary);
  for (const auto& [token, power] : kept) {
    remaining -= power;
    if (remaining < 0) return static_cast<Token>(token);
  }
  return top.tokens[0];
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
  if (sampling.top_k > 0 || sampling.top_p < 1) keep_nucleus(logits, sampling.top_p, powers);

  double remaining = uniform(sampling.seed, position) * engine::sum_of(powers);
  for (std::size_t token = 0; token < powers.size(); ++token) {
    remaining -= powers[token];
    if (remaining < 0) return static_cast<Token>(token);
  }
  return likeliest;
}

}  // namespace dtrans
