#include "helpers/random_model.h"

#include <algorithm>

#include "compiler/lowering/compile.h"
#include "compiler/quantiser/int4.h"

namespace dtrans::test {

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
  shape.qkv_bias = random.from(0, 1) == 1;
  shape.is_gpt2 = random.from(0, 1) == 1;
  return shape;
}

model::Spec mixed_spec(Random& random) {
  model::Shape shape = awkward_shape(random);
  shape.is_gpt2 = false;
  model::Spec spec = shape.spec();
  spec.layers.clear();
  for (int layer = 0; layer < 3; ++layer) {
    model::LayerSpec& it = spec.layers.emplace_back(awkward_shape(random).spec().layers[0]);
    if (it.attention.rope) it.attention.rope->base = 100.0 * (layer + 1);
    it.attention.qk_norm = layer == 1;
  }
  return spec;
}

compiler::Program quick_program(const model::Model& model, DType dtype, std::size_t threads) {
  if (dtype == DType::int4)
    return quantiser::compile_int4(model, {.threads = threads, .tokens = 0});
  return compiler::compile(model, dtype, 0, threads);
}

std::vector<float> all_logits(engine::Device& device, const std::vector<Token>& tokens,
                              std::size_t cut) {
  std::vector<float> all;
  std::vector<engine::Row> rows;
  for (std::size_t position = 0; position < tokens.size(); ++position) {
    rows.push_back({0, position, tokens[position], Wants::all});
    if (rows.size() < std::min(cut, device.pass_rows()) && position + 1 < tokens.size()) continue;
    for (const engine::RowLogits& logits : device.step(rows, {}))
      all.insert(all.end(), logits.values.begin(), logits.values.end());
    rows.clear();
  }
  return all;
}

}  // namespace dtrans::test
