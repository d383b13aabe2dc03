#include "model/shape.h"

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

}  // namespace dtrans::model
