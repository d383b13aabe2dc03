#include "compiler/lowering/balance.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/lowering/square_matrix.h"

namespace dtrans::compiler {
namespace {

double exact_product(double left, double right) { return left * right; }

void balance_gains(model::Layer& layer) {
  constexpr double kLargestRatio = 0x1p24;
  std::vector<float> query = layer.query_norm.read_all();
  std::vector<float> key = layer.key_norm.read_all();
  for (std::size_t i = 0; i + 1 < query.size(); i += 2) {
    const auto length = [i](const std::vector<float>& gain) {
      return std::sqrt(static_cast<double>(gain[i]) * gain[i] +
                       static_cast<double>(gain[i + 1]) * gain[i + 1]) +
             numerics::kLeastConstant;
    };
    const auto factor = static_cast<float>(
        std::sqrt(std::clamp(length(key) / length(query), 1 / kLargestRatio, kLargestRatio)));
    for (const std::size_t j : {i, i + 1}) {
      query[j] *= factor;
      key[j] /= factor;
    }
  }
  layer.query_norm = model::held_tensor(layer.query_norm.name, query, query.size());
  layer.key_norm = model::held_tensor(layer.key_norm.name, key, key.size());
}

// A matrix and its bias, in memory.
class HeldAffine {
 public:
  HeldAffine(const model::Affine& affine, const model::Affine& norm)
      : affine_(affine),
        weights_(affine.weight.read_all()),
        bias_(affine.bias.read_all()),
        gain_(norm.weight.read_all()),
        shift_(norm.bias.is_present() ? norm.bias.read_all() : std::vector<float>()) {}

  /// Sets the bias so that the outputs from `first` on have no constant part, not even from the
  /// norm's shift.
  void drop_constants(std::size_t first, std::size_t count) {
    for (std::size_t output = first; output < first + count; ++output)
      bias_[output] = static_cast<float>(-shifted(output));
  }

  /// Adds the second moments of those outputs, for normed inputs that are unrelated.
  void add_moments(std::size_t first, Square& moments) {
    Square rows(moments.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      std::ranges::transform(row(first + i), gain_, std::back_inserter(rows[i]), exact_product);
      rows[i].push_back(bias_[first + i] + shifted(first + i));
      for (std::size_t j = 0; j <= i; ++j) moments[i][j] = moments[j][i] += dot(rows[i], rows[j]);
    }
  }

  void transform(std::size_t first, const Square& matrix) {
    Square rows(matrix.size(), std::vector<double>(gain_.size() + 1));
    for (std::size_t i = 0; i < rows.size(); ++i) {
      for (std::size_t j = 0; j < rows.size(); ++j) {
        const std::span<const float> from = row(first + j);
        for (std::size_t k = 0; k < from.size(); ++k) rows[i][k] += matrix[i][j] * from[k];
        rows[i].back() += matrix[i][j] * bias_[first + j];
      }
    }
    for (std::size_t i = 0; i < rows.size(); ++i) {
      std::transform(rows[i].begin(), rows[i].end() - 1, row(first + i).begin(),
                     [](double weight) { return static_cast<float>(weight); });
      bias_[first + i] = static_cast<float>(rows[i].back());
    }
  }

  model::Affine take() {
    return {model::held_tensor(affine_.weight.name, std::move(weights_), gain_.size()),
            model::held_tensor(affine_.bias.name, bias_, bias_.size())};
  }

 private:
  std::span<float> row(std::size_t output) {
    return std::span(weights_).subspan(output * gain_.size(), gain_.size());
  }
  double shifted(std::size_t output) {
    return std::inner_product(shift_.begin(), shift_.end(), row(output).begin(), 0.0, std::plus(),
                              exact_product);
  }

  const model::Affine& affine_;
  std::vector<float> weights_;
  std::vector<float> bias_;
  std::vector<float> gain_;
  std::vector<float> shift_;
};

// Damping keeps the moments positive definite, and stops the transform from relying on directions
// that hardly occur.
Square damped(Square moments) {
  double mean = 0;
  for (std::size_t i = 0; i < moments.size(); ++i)
    mean += moments[i][i] / static_cast<double>(moments.size());
  for (std::size_t i = 0; i < moments.size(); ++i) moments[i][i] += 1e-5 * mean + 1e-20;
  return moments;
}

// Where keys do not rotate, their bias adds the same to all of a query's scores, so it can go.
void balance_matrices(const model::AttentionSpec& spec, model::Layer& layer, ThreadPool& pool) {
  const std::size_t size = spec.head_size - spec.rotated();
  const std::size_t group = spec.heads / spec.kv_heads;
  const auto first_of = [&](std::size_t head) { return head * spec.head_size + spec.rotated(); };
  HeldAffine queries(layer.query, layer.attention_norm);
  HeldAffine keys(layer.key, layer.attention_norm);
  pool.for_each(spec.kv_heads, [&](std::size_t head) {
    Square of_queries(size, std::vector<double>(size));
    Square of_keys = of_queries;
    keys.drop_constants(first_of(head), size);
    keys.add_moments(first_of(head), of_keys);
    for (std::size_t i = 0; i < group; ++i)
      queries.add_moments(first_of(head * group + i), of_queries);
    const auto [forward, backward] = balancing_transforms(damped(of_queries), damped(of_keys));
    for (std::size_t i = 0; i < group; ++i) queries.transform(first_of(head * group + i), forward);
    keys.transform(first_of(head), backward);
  });
  layer.query = queries.take();
  layer.key = keys.take();
}

}  // namespace

model::Layer with_balanced_keys(const model::Model& model, std::size_t layer, ThreadPool& pool) {
  model::Layer balanced = model.layers[layer];
  const model::LayerSpec& spec = model.spec.layers[layer];
  const model::AttentionSpec& it = spec.attention;
  const auto shares_keys = [](const model::LayerSpec& any) {
    return any.attention.kv_layer.has_value();
  };
  if (std::ranges::any_of(model.spec.layers, shares_keys)) return balanced;
  if (it.qk_norm == model::QkNorm::each_head) balance_gains(balanced);
  if (it.qk_norm == model::QkNorm::none && it.qkv_bias && spec.pre_norms && it.rope &&
      it.rotated() < it.head_size)
    balance_matrices(it, balanced, pool);
  return balanced;
}

}  // namespace dtrans::compiler
