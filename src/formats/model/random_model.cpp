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

Model random_model(const Shape& shape, Random& random, float scale) {
  const auto matrix = [&](std::size_t outputs, std::size_t inputs, bool bias) {
    Affine affine{tensor_of(random.floats(outputs * inputs, scale), inputs), {}};
    if (bias) affine.bias = tensor_of(random.floats(outputs, scale), outputs);
    return affine;
  };
  const auto norm = [&] {
    Affine affine{tensor_of(random.floats(shape.width, 2), shape.width), {}};
    if (shape.norm == NormKind::layer)
      affine.bias = tensor_of(random.floats(shape.width, scale), shape.width);
    return affine;
  };
  Model model;
  model.shape = shape;
  std::vector<float> embedding = random.floats(shape.vocabulary * shape.width, scale);
  for (std::size_t i = 0; i < embedding.size(); i += 211) embedding[i] *= 100;
  model.token_embedding = tensor_of(embedding, shape.width);
  model.position_embedding = matrix(shape.context, shape.width, false).weight;
  for (std::size_t layer = 0; layer < shape.layers; ++layer) {
    model.layers.push_back({
        .attention_norm = norm(),
        .query = matrix(shape.heads * shape.head_size, shape.width, shape.qkv_bias),
        .key = matrix(shape.kv_heads * shape.head_size, shape.width, shape.qkv_bias),
        .value = matrix(shape.kv_heads * shape.head_size, shape.width, shape.qkv_bias),
        .attention_output =
            matrix(shape.width, shape.heads * shape.head_size, shape.attention_output_bias),
        .feed_forward_norm = norm(),
        .gate = matrix(shape.hidden, shape.width, shape.feed_forward_bias),
        .up = matrix(shape.hidden, shape.width, shape.feed_forward_bias),
        .down = matrix(shape.width, shape.hidden, shape.feed_forward_bias),
    });
  }
  model.final_norm = norm();
  model.head = matrix(shape.vocabulary, shape.width, false);
  return model;
}

}  // namespace dtrans::model
