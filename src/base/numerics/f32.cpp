#include "base/numerics/f32.h"

#include <cmath>

namespace dtrans::numerics::f32 {
namespace {

float denominator(const Activation& activation, float x) {
  const double argument = x * (activation.linear + activation.cubic * x * x);
  return 1 + exp2(static_cast<float>(-argument * std::numbers::log2e));
}

}  // namespace

float dot(std::span<const float> left, std::span<const float> right) {
  double sum = 0;
  for (std::size_t i = 0; i < left.size(); ++i) sum += static_cast<double>(left[i]) * right[i];
  return static_cast<float>(sum);
}

float norm_factor(std::span<const float> row, const Norm& norm) {
  return 1 / std::sqrt(dot(row, row) * norm.inverse_width + norm.epsilon);
}

float sigmoid(const Activation& activation, float x) { return 1 / denominator(activation, x); }

float activate(const Activation& activation, float x) { return x / denominator(activation, x); }

float erf_gelu(float x) { return static_cast<float>(x * std::erfc(-x / std::numbers::sqrt2) / 2); }

std::vector<float> attend(const Head& query, std::span<const Head> keys,
                          std::span<const Head> values, std::size_t first) {
  keys = keys.subspan(first);
  values = values.subspan(first);
  std::vector<float> scores;
  for (const Head& key : keys) scores.push_back(dot(query, key));
  const float maximum = *std::max_element(scores.begin(), scores.end());

  std::vector<float> result(query.size());
  float total = 0;
  for (std::size_t position = 0; position < keys.size(); ++position) {
    const float power = exp2(scores[position] - maximum);
    total += power;
    for (std::size_t i = 0; i < result.size(); ++i) result[i] += power * values[position][i];
  }
  for (float& element : result) element /= total;
  return result;
}

}  // namespace dtrans::numerics::f32
