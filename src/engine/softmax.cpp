#include "engine/softmax.h"

#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "base/numerics/elementary.h"
#include "base/support/fail.h"

namespace dtrans::engine {
namespace {

// Sums are made in this many independent parts, so that they vectorise in a fixed order.
constexpr std::size_t kPartialSums = 8;

// Maps a float's bits to an integer in the same order, and back. Integer maxima vectorise.
std::int32_t ordered(std::int32_t bits) { return bits ^ (bits >> 31 & 0x7FFFFFFF); }

#if defined(__x86_64__)
template <class Loop>
[[gnu::target("avx2"), gnu::flatten]] auto with_avx2(const Loop& loop) {
  return loop();
}
#endif

// Runs a loop with the processor's wider vectors. They round alike, since nothing is fused.
template <class Loop>
auto with_wide_vectors(const Loop& loop) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) return with_avx2(loop);
#endif
  return loop();
}

}  // namespace

float largest_logit(std::span<const float> logits) {
  constexpr auto kInfinity = std::bit_cast<std::int32_t>(std::numeric_limits<float>::infinity());
  const auto [largest, any_nan] = with_wide_vectors([logits] {
    std::int32_t most = std::numeric_limits<std::int32_t>::min();
    std::int32_t nan = 0;
    for (const float logit : logits) {
      const auto bits = std::bit_cast<std::int32_t>(logit);
      most = std::max(most, ordered(bits));
      nan |= kInfinity - (bits & 0x7FFFFFFF);
    }
    return std::pair(most, nan);
  });
  const auto result = std::bit_cast<float>(ordered(largest));
  if (any_nan < 0 || !std::isfinite(result)) {
    fail(ErrorKind::bad_input, "the logits are not finite: the model's arithmetic overflowed");
  }
  return result;
}

void exponentiate(std::span<const float> logits, float largest, double temperature,
                  std::span<float> powers) {
  const auto factor =
      static_cast<float>(std::clamp(std::numbers::log2e / temperature, 1e-30, 1e30));
  with_wide_vectors([=] {
    for (std::size_t i = 0; i < logits.size(); ++i)
      powers[i] = numerics::exp2((logits[i] - largest) * factor);
  });
}

double sum_of(std::span<const float> values) {
  const std::size_t whole = values.size() - values.size() % kPartialSums;
  const auto parts = with_wide_vectors([=] {
    std::array<double, kPartialSums> partial{};
    for (std::size_t first = 0; first < whole; first += partial.size()) {
      for (std::size_t i = 0; i < partial.size(); ++i) partial[i] += values[first + i];
    }
    return partial;
  });
  double sum = 0;
  for (const double part : parts) sum += part;
  for (const float value : values.subspan(whole)) sum += value;
  return sum;
}

double sum_of(std::span<const SparseValue> values, std::size_t size) {
  std::array<double, kPartialSums> partial{};
  auto next = values.begin();
  for (; next != values.end() && next->index < size - size % partial.size(); ++next)
    partial[next->index % partial.size()] += next->value;
  double sum = 0;
  for (const double part : partial) sum += part;
  for (; next != values.end(); ++next) sum += next->value;
  return sum;
}

double divergence(std::span<const float> reference, std::span<const float> logits) {
  std::vector<float> powers(logits.size());
  const float largest = largest_logit(logits);
  exponentiate(logits, largest, 1, powers);
  const double total = sum_of(powers);

  const float reference_largest = largest_logit(reference);
  exponentiate(reference, reference_largest, 1, powers);
  const double reference_total = sum_of(powers);
  for (std::size_t token = 0; token < powers.size(); ++token)
    powers[token] *= (reference[token] - reference_largest) - (logits[token] - largest);
  return sum_of(powers) / reference_total + numerics::log(total / reference_total);
}

}  // namespace dtrans::engine
