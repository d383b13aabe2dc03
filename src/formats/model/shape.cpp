#include "formats/model/shape.h"

#include <fmt/core.h>

namespace dtrans::model {

std::size_t Shape::parameters() const {
  const auto affine = [](std::size_t outputs, std::size_t inputs, bool bias) {
    return outputs * (inputs + (bias ? 1 : 0));
  };
  const std::size_t one_norm = width * (norm == NormKind::layer ? 2 : 1);
  const std::size_t expansions = feed_forward == FeedForward::gated_silu ? 2 : 1;
  const std::size_t layer = 2 * one_norm +
                            affine((heads + 2 * kv_heads) * head_size, width, qkv_bias) +
                            affine(width, heads * head_size, attention_output_bias) +
                            affine(expansions * hidden, width, feed_forward_bias) +
                            affine(width, hidden, feed_forward_bias);
  const std::size_t table_rows =
      vocabulary * (tied_head ? 1 : 2) + (positions == Positions::learned ? context : 0);
  return layers * layer + one_norm + table_rows * width;
}

void Shape::make_gpt2() {
  norm = NormKind::layer;
  feed_forward = FeedForward::gelu;
  positions = Positions::learned;
  qkv_bias = attention_output_bias = feed_forward_bias = true;
}

std::string Shape::problem_with_heads() const {
  if (heads % kv_heads != 0)
    return fmt::format("makes {} heads, which {} KV heads do not divide", heads, kv_heads);
  if (head_size == 0 || head_size > numerics::kLargestHead)
    return fmt::format("makes heads of {}, past the limit of {}", head_size,
                       numerics::kLargestHead);
  if (positions == Positions::rotary && head_size % 2 != 0)
    return "makes heads of odd size, which cannot be rotary";
  if (heads * numerics::padded(head_size) > numerics::kLongestRow)
    return fmt::format("makes attention wider than the limit of {}", numerics::kLongestRow);
  return {};
}

}  // namespace dtrans::model
