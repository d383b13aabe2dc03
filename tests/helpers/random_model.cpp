#include "helpers/random_model.h"

#include <algorithm>
#include <memory>

#include "compiler/compile.h"
#include "quantiser/int4.h"

namespace dtrans::test {
namespace {

model::Tensor tensor_of(std::vector<float> values, std::size_t columns) {
  auto shared = std::make_shared<const std::vector<float>>(std::move(values));
  return {"random", shared->size() / columns, columns, [shared]() -> model::RowReader {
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

model::Shape awkward_shape(Random& random) {
  model::Shape shape;
  shape.layers = random.from(1, 2);
  shape.width = random.from(3, 200);
  shape.hidden = random.from(1, 200);
  shape.kv_heads = random.from(1, 2);
  shape.heads = shape.kv_heads * random.from(1, 3);
  shape.head_size = 2 * random.from(1, random.from(0, 3) == 0 ? 128 : 40);
  shape.vocabulary = random.from(2, 150);
  shape.context = random.from(1, 260);
  shape.norm_epsilon = 1e-5;
  shape.rotary_base = 1e4;
  shape.qkv_bias = random.from(0, 1) == 1;
  if (random.from(0, 1) == 1) {
    shape.norm = model::NormKind::layer;
    shape.feed_forward = model::FeedForward::gelu;
    shape.positions = model::Positions::learned;
    shape.qkv_bias = shape.attention_output_bias = shape.feed_forward_bias = true;
  }
  return shape;
}

model::Model random_model(const model::Shape& shape, Random& random, float scale) {
  const auto matrix = [&](std::size_t outputs, std::size_t inputs, bool bias) {
    model::Affine affine{tensor_of(random.floats(outputs * inputs, scale), inputs), {}};
    if (bias) affine.bias = tensor_of(random.floats(outputs, scale), outputs);
    return affine;
  };
  const auto norm = [&] {
    model::Affine affine{tensor_of(random.floats(shape.width, 2), shape.width), {}};
    if (shape.norm == model::NormKind::layer)
      affine.bias = tensor_of(random.floats(shape.width, scale), shape.width);
    return affine;
  };
  model::Model model;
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

compiler::Program quick_program(const model::Model& model, DType dtype, std::size_t threads) {
  if (dtype == DType::int4)
    return quantiser::compile_int4(model, {.threads = threads, .tokens = 0});
  return compiler::compile(model, dtype, 0, threads);
}

std::vector<float> all_logits(runtime::Device& device, const std::vector<Token>& tokens,
                              std::size_t cut) {
  std::vector<float> all;
  std::vector<runtime::Row> rows;
  for (std::size_t position = 0; position < tokens.size(); ++position) {
    rows.push_back({0, position, tokens[position], true});
    if (rows.size() < std::min(cut, device.pass_rows()) && position + 1 < tokens.size()) continue;
    for (const auto logits : device.step(rows, {}))
      all.insert(all.end(), logits.begin(), logits.end());
    rows.clear();
  }
  return all;
}

}  // namespace dtrans::test
