// The steps of `convolution` and `delta_rule`, whose state is f32 in every dtype. Each product and
// each sum is rounded, in the order given here.
#pragma once

#include <span>

#include "base/numerics/vector.h"

namespace dtrans::numerics {

inline constexpr std::size_t kMostTaps = 8;
inline constexpr std::size_t kLargestDeltaHead = 256;

/// log2(1 + u) / u on [0, 1], as the polynomial through Chebyshev's nodes, in Newton's form.
struct LogSeries {
  static constexpr std::size_t kTerms = 9;
  std::array<float, kTerms> nodes;
  std::array<float, kTerms> differences;
};

inline constexpr LogSeries kLogSeries = [] {
  constexpr std::size_t kTerms = LogSeries::kTerms;
  LogSeries series{};
  std::array<double, kTerms> differences{};
  for (std::size_t i = 0; i < kTerms; ++i) {
    const double angle = std::numbers::pi * (static_cast<double>(i) + 0.5) / kTerms;
    const double node = series.nodes[i] = static_cast<float>((1 - cos_sin(angle).cos) / 2);
    differences[i] = log(1 + node) * std::numbers::log2e / node;
  }
  for (std::size_t order = 0; order < kTerms; ++order) {
    series.differences[order] = static_cast<float>(differences[order]);
    for (std::size_t i = order + 1; i < kTerms; ++i) {
      differences[i] = (differences[i] - differences[order]) /
                       (static_cast<double>(series.nodes[i]) - series.nodes[order]);
    }
  }
  return series;
}();

/// 2^(-rate * log2(1 + 2^x)), which with x in base 2 is exp(-rate * softplus). It is a series, not
/// a table: what matters is how far it is from 1, and a head needs it only once for a token.
DTRANS_ANYWHERE constexpr float decay_of(float x, float rate,
                                         const Exp2Series& powers = kExp2Series,
                                         const LogSeries& logs = kLogSeries) {
  x = limited(x);
  const float small = exp2(std::max(std::min(x, -x), -50.0F), powers);
  float series = 0;
  for (std::size_t i = LogSeries::kTerms; i-- > 0;)
    series = series * (small - logs.nodes[i]) + logs.differences[i];
  const float softplus = std::max(x, 0.0F) + small * series;
  return std::min(limited(exp2(-rate * softplus, powers)), 1.0F);
}

/// One channel of one token. `history` holds the inputs before it, oldest first, and moves on.
float convolve(std::span<const float> taps, float bias, std::span<float> history, float input);

struct DeltaInputs {
  std::span<const float> query;
  std::span<const float> key;
  float decay;
  float beta;
};

/// The gated delta rule (Yang et al. 2024) for one element of a head's value, whose column of the
/// state is `state`. No column depends on another, so lanes and threads may share them out.
float delta_rule(const DeltaInputs& inputs, float value, std::span<float> state);

}  // namespace dtrans::numerics
