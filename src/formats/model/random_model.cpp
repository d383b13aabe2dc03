#include "formats/model/random_model.h"

#include <algorithm>
#include <memory>

namespace dtrans::model {
namespace {

Tensor tensor_of(std::vector<float> values, std::size_t columns) {
  auto shared = std::make_shared<const std::vector<float>>(std::move(values));
  return {"random", shared->size() / columns, columns, [shared]() -> RowReader {
            return [shared](std::size_t row, std::span<float> out) {
              std::copy_n(shared->data() + row * out.size(), out.size(), out.data());
            };
          }};
}

}  // namespace

std::vector<float> Random::floats(std::size_t count, float scale) {
  std::vector<float> values(count);
  for (float& value : values) value = signed_unit() * scale;
  return values;
}

std::vector<Token> Random::tokens(std::size_t count, std::size_t vocabulary) {
  std::vector<Token> tokens(count);
  for (Token& token : tokens) token = static_cast<Token>(from(0, vocabulary - 1));
  return tokens;
}

Spec Shape::spec() const {
  const LayerSpec layer{
      .attention = {.heads = heads,
                    .kv_heads = kv_heads,
                    .head_size = head_size,
                    .rope = is_gpt2 ? std::nullopt : std::optional(RopeSpec()),
                    .qkv_bias = qkv_bias || is_gpt2,
                    .output_bias = is_gpt2},
      .feed_forward = {is_gpt2 ? Activation::gelu : Activation::swiglu, hidden, is_gpt2}};
  return {.architecture = "random",
          .width = width,
          .vocabulary = vocabulary,
          .context = context,
          .norm = is_gpt2 ? NormKind::layer : NormKind::rms,
          .norm_epsilon = 1e-5,
          .learned_positions = is_gpt2,
          .layers = std::vector(layers, layer)};
}

Model random_model(const Spec& spec, Random& random, float scale) {
  const auto matrix = [&](std::size_t outputs, std::size_t inputs, bool bias) {
    Affine affine{tensor_of(random.floats(outputs * inputs, scale), inputs), {}};
    if (bias) affine.bias = tensor_of(random.floats(outputs, scale), outputs);
    return affine;
  };
  const auto norm = [&] {
    Affine affine{tensor_of(random.floats(spec.width, 2), spec.width), {}};
    if (spec.norm == NormKind::layer)
      affine.bias = tensor_of(random.floats(spec.width, scale), spec.width);
    return affine;
  };
  Model model;
  model.spec = spec;
  std::vector<float> embedding = random.floats(spec.vocabulary * spec.width, scale);
  for (std::size_t i = 0; i < embedding.size(); i += 211) embedding[i] *= 100;
  model.token_embedding = tensor_of(embedding, spec.width);
  model.position_embedding = matrix(spec.context, spec.width, false).weight;
  for (const auto& [attention, feed_forward] : spec.layers) {
    const std::size_t queries = attention.heads * attention.head_size;
    const std::size_t keys = attention.kv_heads * attention.head_size;
    model.layers.push_back({
        .attention_norm = norm(),
        .query = matrix(queries, spec.width, attention.qkv_bias),
        .key = matrix(keys, spec.width, attention.qkv_bias),
        .value = matrix(keys, spec.width, attention.qkv_bias),
        .attention_output = matrix(spec.width, queries, attention.output_bias),
        .feed_forward_norm = norm(),
        .gate = matrix(feed_forward.hidden, spec.width, feed_forward.bias),
        .up = matrix(feed_forward.hidden, spec.width, feed_forward.bias),
        .down = matrix(spec.width, feed_forward.hidden, feed_forward.bias),
    });
    if (!attention.qk_norm) continue;
    for (Tensor* const gain : {&model.layers.back().query_norm, &model.layers.back().key_norm})
      *gain = tensor_of(random.floats(attention.head_size, 2), attention.head_size);
  }
  model.final_norm = norm();
  model.head = matrix(spec.vocabulary, spec.width, false);
  return model;
}

}  // namespace dtrans::model
