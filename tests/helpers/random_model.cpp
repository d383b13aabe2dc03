#include "helpers/random_model.h"

#include <algorithm>

#include "compiler/lowering/compile.h"
#include "compiler/quantiser/int4.h"

namespace dtrans::test {
namespace {

bool one_in(std::size_t count, Random& random) { return random.from(1, count) == 1; }

model::AttentionSpec modern_attention(Random& random) {
  model::AttentionSpec it = awkward_shape(random).spec().layers[0].attention;
  if (one_in(8, random)) it.head_size = 2 * random.from(129, 256);
  if (it.rope && one_in(2, random)) it.rope->rotated = 2 * random.from(1, it.head_size / 2);
  it.qk_norm = static_cast<model::QkNorm>(random.from(0, 2));
  it.value_norm = it.qk_norm == model::QkNorm::each_head && one_in(2, random);
  it.output_gate = one_in(3, random);
  it.window = one_in(2, random) ? random.from(1, 140) : 0;
  return it;
}

model::LayerSpec modern_layer(Random& random, bool needs_post_norms) {
  model::LayerSpec it{modern_attention(random),
                      {static_cast<model::Activation>(random.from(0, 3)), random.from(1, 150)}};
  if (one_in(4, random)) {
    it.short_conv = {random.from(1, 8), one_in(2, random)};
  } else if (one_in(3, random)) {
    const std::size_t heads = random.from(1, 2);
    it.delta_net = {heads, random.from(1, 140), heads * random.from(1, 2), random.from(1, 140),
                    random.from(1, 4)};
  }
  it.post_norms = it.scales_output = needs_post_norms || one_in(3, random);
  it.pre_norms = !it.post_norms || one_in(2, random);
  it.is_parallel = !it.post_norms && one_in(4, random);
  if (!it.post_norms && it.feed_forward.is_gated() && !one_in(4, random)) {
    const std::size_t count = random.from(1, 9);
    it.feed_forward.experts = {count, random.from(1, std::min<std::size_t>(count, 4)),
                               one_in(2, random)};
  }
  return it;
}

}  // namespace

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
    if (layer == 1) it.attention.qk_norm = model::QkNorm::each_head;
  }
  return spec;
}

model::Spec modern_spec(Random& random) {
  model::Shape shape = awkward_shape(random);
  shape.is_gpt2 = false;
  shape.context = random.from(1, 420);
  model::Spec spec = shape.spec();
  spec.embedding_scale = 1.5;
  spec.branch_scale = 0.75;
  spec.logit_cap = one_in(3, random) ? 5 : 0;
  spec.layer_inputs = one_in(4, random) ? random.from(1, 80) : 0;
  spec.layers.resize(random.from(1, 4));
  for (std::size_t index = 0; index < spec.layers.size(); ++index) {
    model::LayerSpec& it = spec.layers[index] = modern_layer(random, spec.layer_inputs > 0);
    const model::LayerSpec& first = spec.layers[0];
    if (index == 0 || first.short_conv || first.delta_net || !one_in(3, random)) continue;
    it.attention = first.attention;
    it.attention.kv_layer = 0;
  }
  return spec;
}

compiler::Program quick_program(const model::Model& model, DType dtype, std::size_t threads) {
  if (dtype == DType::int4)
    return quantiser::compile_int4(model, {.threads = threads, .tokens = 0});
  return compiler::compile(model, dtype, 0, threads);
}

compiler::Program mixed_program(const model::Model& model) {
  return quantiser::compile_int4(model, {.threads = 1, .tokens = 32, .bits = 5.7});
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
