// The softmax over logits, for sampling and scoring. The same bits on every machine.
#pragma once

#include <span>

namespace dtrans::engine {

/// Throws if any is NaN, or if the largest is infinite. Minus infinity rules a token out.
float largest_logit(std::span<const float> logits);

/// Writes `exp((logit - largest) / temperature)` for each logit.
void exponentiate(std::span<const float> logits, float largest, double temperature,
                  std::span<float> powers);

double sum_of(std::span<const float> values);

struct SparseValue {
  std::size_t index;
  float value;
};

/// The same bits as for `size` values that are zero but for these, which are in order of index.
double sum_of(std::span<const SparseValue> values, std::size_t size);

/// The KL divergence from the softmax of `reference` to that of `logits`, in nats.
double divergence(std::span<const float> reference, std::span<const float> logits);

}  // namespace dtrans::engine
