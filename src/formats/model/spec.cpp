#include "formats/model/spec.h"

#include <fmt/core.h>

#include <cmath>

namespace dtrans::model {
namespace {

std::size_t matrix_parameters(std::size_t outputs, std::size_t inputs, bool bias) {
  return outputs * (inputs + (bias ? 1 : 0));
}

std::size_t parameters_of(const AttentionSpec& it, std::size_t width) {
  const std::size_t kv_heads = it.kv_layer ? 0 : it.kv_heads;
  const std::size_t made =
      it.heads * (it.output_gate ? 2 : 1) + kv_heads * (it.keys_are_values ? 1 : 2);
  const std::size_t gains = it.qk_norm == QkNorm::all_heads   ? it.heads + kv_heads
                            : it.qk_norm == QkNorm::each_head ? (kv_heads > 0 ? 2 : 1)
                                                              : 0;
  return matrix_parameters(made * it.head_size, width, it.qkv_bias) +
         matrix_parameters(width, it.heads * it.head_size, it.output_bias) + gains * it.head_size;
}

std::size_t parameters_of(const ShortConvSpec& it, std::size_t width) {
  return matrix_parameters(4 * width, width, it.bias) + matrix_parameters(width, it.taps, it.bias);
}

std::size_t parameters_of(const DeltaNetSpec& it, std::size_t width) {
  return (2 * it.keys() + it.values()) * (width + it.taps) + 2 * it.values() * width +
         2 * it.value_heads * (width + 1) + it.value_size;
}

std::size_t parameters_of(const FeedForwardSpec& it, std::size_t width) {
  const std::size_t one = matrix_parameters((it.is_gated() ? 2 : 1) * it.hidden, width, it.bias) +
                          matrix_parameters(width, it.hidden, it.bias);
  return it.experts ? it.experts->count * (one + width) : one;
}

std::size_t parameters_of(const LayerSpec& it, std::size_t width, std::size_t one_norm) {
  const std::size_t first_half = it.short_conv  ? parameters_of(*it.short_conv, width)
                                 : it.delta_net ? parameters_of(*it.delta_net, width)
                                                : parameters_of(it.attention, width);
  return first_half + parameters_of(it.feed_forward, width) + (it.pre_norms ? 2 * one_norm : 0) +
         (it.post_norms ? 2 * width : 0);
}

}  // namespace

double AttentionSpec::scale() const {
  return score_scale.value_or(1 / std::sqrt(static_cast<double>(head_size)));
}

std::string AttentionSpec::problem() const {
  if (kv_heads == 0 || heads % kv_heads != 0)
    return fmt::format("makes {} heads, which {} KV heads do not divide", heads, kv_heads);
  if (head_size == 0 || head_size > numerics::kLargestHead)
    return fmt::format("makes heads of {}, past the limit of {}", head_size,
                       numerics::kLargestHead);
  if (rope && head_size % 2 != 0) return "makes heads of odd size, which RoPE cannot rotate";
  if (rope && (rotated() == 0 || rotated() % 2 != 0 || rotated() > head_size))
    return fmt::format("makes heads of {}, of which RoPE cannot rotate {}", head_size, rotated());
  for (const std::size_t count :
       {rope ? rope->divisors.size() : 0, rope ? rope->long_divisors.size() : 0}) {
    if (count > 0 && count != rotated() / 2)
      return fmt::format("makes {} pairs for RoPE, which has factors for {}", rotated() / 2, count);
  }
  if (heads * numerics::padded(head_size) > numerics::kLongestRow)
    return fmt::format("makes attention wider than the limit of {}", numerics::kLongestRow);
  return {};
}

std::string DeltaNetSpec::problem() const {
  if (value_heads % key_heads != 0)
    return fmt::format("makes {} value heads, which {} key heads do not divide", value_heads,
                       key_heads);
  if (value_heads * numerics::padded(std::max(key_size, value_size)) > numerics::kLongestRow)
    return fmt::format("makes linear attention wider than the limit of {}", numerics::kLongestRow);
  return {};
}

double Spec::layer_embedding_scale() const {
  return std::sqrt(static_cast<double>(layer_inputs) / 2);
}

Summary Spec::summary() const {
  const std::size_t one_norm = width * (norm == NormKind::layer ? 2 : 1);
  const std::size_t table_rows =
      vocabulary * (tied_head ? 1 : 2) + (learned_positions ? context : 0);
  std::size_t parameters = one_norm + table_rows * width;
  for (const LayerSpec& layer : layers) parameters += parameters_of(layer, width, one_norm);
  if (layer_inputs > 0)
    parameters += layer_inputs + layers.size() * (layer_inputs * (vocabulary + 3 * width) + width);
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
