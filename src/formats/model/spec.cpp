#include "formats/model/spec.h"

#include <fmt/core.h>

#include <cmath>

namespace dtrans::model {
namespace {

std::size_t matrix_parameters(std::size_t outputs, std::size_t inputs, bool bias) {
  return outputs * (inputs + (bias ? 1 : 0));
}

std::size_t parameters_of(const AttentionSpec& it, std::size_t width) {
  return matrix_parameters((it.heads + 2 * it.kv_heads) * it.head_size, width, it.qkv_bias) +
         matrix_parameters(width, it.heads * it.head_size, it.output_bias) +
         (it.qk_norm ? 2 * it.head_size : 0);
}

std::size_t parameters_of(const FeedForwardSpec& it, std::size_t width) {
  const std::size_t expansions = it.activation == Activation::swiglu ? 2 : 1;
  return matrix_parameters(expansions * it.hidden, width, it.bias) +
         matrix_parameters(width, it.hidden, it.bias);
}

}  // namespace

double AttentionSpec::scale() const {
  return score_scale.value_or(1 / std::sqrt(static_cast<double>(head_size)));
}

std::string AttentionSpec::problem() const {
  if (heads % kv_heads != 0)
    return fmt::format("makes {} heads, which {} KV heads do not divide", heads, kv_heads);
  if (head_size == 0 || head_size > numerics::kLargestHead)
    return fmt::format("makes heads of {}, past the limit of {}", head_size,
                       numerics::kLargestHead);
  if (rope && head_size % 2 != 0) return "makes heads of odd size, which RoPE cannot rotate";
  if (heads * numerics::padded(head_size) > numerics::kLongestRow)
    return fmt::format("makes attention wider than the limit of {}", numerics::kLongestRow);
  return {};
}

Summary Spec::summary() const {
  const std::size_t one_norm = width * (norm == NormKind::layer ? 2 : 1);
  const std::size_t table_rows =
      vocabulary * (tied_head ? 1 : 2) + (learned_positions ? context : 0);
  std::size_t parameters = one_norm + table_rows * width;
  for (const LayerSpec& layer : layers) {
    parameters += 2 * one_norm + parameters_of(layer.attention, width) +
                  parameters_of(layer.feed_forward, width);
  }
  const LayerSpec& first = layers.front();
  return {.architecture = architecture,
          .parameters = parameters,
          .layers = layers.size(),
          .width = width,
          .feed_forward = first.feed_forward.hidden,
          .heads = first.attention.heads,
          .kv_heads = first.attention.kv_heads,
          .head_size = first.attention.head_size};
}

}  // namespace dtrans::model
