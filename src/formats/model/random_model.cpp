#include "formats/model/random_model.h"

namespace dtrans::model {
namespace {

Tensor tensor_of(std::vector<float> values, std::size_t columns) {
  return held_tensor("random", std::move(values), columns);
}

// The accelerator's known-answer test draws from here, so a Llama's tensors keep their order.
struct RandomTensors {
  const Spec& spec;
  Random& random;
  float scale;

  [[nodiscard]] Affine matrix(std::size_t outputs, std::size_t inputs, bool bias = false) const {
    Affine affine{tensor_of(random.floats(outputs * inputs, scale), inputs), {}};
    if (bias) affine.bias = tensor_of(random.floats(outputs, scale), outputs);
    return affine;
  }

  [[nodiscard]] Tensor gain(std::size_t size) const {
    return tensor_of(random.floats(size, 2), size);
  }

  [[nodiscard]] Affine norm() const {
    Affine affine{gain(spec.width), {}};
    if (spec.norm == NormKind::layer)
      affine.bias = tensor_of(random.floats(spec.width, scale), spec.width);
    return affine;
  }

  [[nodiscard]] Layer layer(const LayerSpec& own) const {
    const AttentionSpec& attention = own.attention;
    const FeedForwardSpec& feed_forward = own.feed_forward;
    const std::size_t width = spec.width;
    const std::size_t queries = attention.heads * attention.head_size;
    const std::size_t keys = attention.kv_heads * attention.head_size;
    Layer it{
        .attention_norm = norm(),
        .query = matrix(queries, width, attention.qkv_bias),
        .key = matrix(keys, width, attention.qkv_bias),
        .value = matrix(keys, width, attention.qkv_bias),
        .attention_output = matrix(width, queries, attention.output_bias),
        .feed_forward_norm = norm(),
        .gate = matrix(feed_forward.hidden, width, feed_forward.bias),
        .up = matrix(feed_forward.hidden, width, feed_forward.bias),
        .down = matrix(width, feed_forward.hidden, feed_forward.bias),
    };
    if (attention.qk_norm != QkNorm::none) {
      it.query_norm = gain(attention.qk_norm == QkNorm::all_heads ? queries : attention.head_size);
      it.key_norm = gain(attention.qk_norm == QkNorm::all_heads ? keys : attention.head_size);
    }
    if (attention.output_gate) it.output_gate = matrix(queries, width, attention.qkv_bias);
    if (const auto& conv = own.short_conv) {
      it.short_conv = {matrix(3 * width, width, conv->bias), matrix(width, conv->taps, conv->bias)};
      it.attention_output = matrix(width, width, conv->bias);
    }
    if (own.delta_net) add_delta_net(*own.delta_net, it);
    if (feed_forward.experts) add_experts(feed_forward.experts->count, feed_forward.hidden, it);
    if (own.post_norms) {
      it.attention_post_norm = gain(width);
      it.feed_forward_post_norm = gain(width);
      it.output_scale = gain(1);
    }
    if (const std::size_t size = spec.layer_inputs; size > 0)
      it.input = {matrix(size, width), matrix(width, size), gain(width)};
    return it;
  }

  void add_delta_net(const DeltaNetSpec& own, Layer& it) const {
    it.delta_net = {matrix(2 * own.keys(), spec.width),
                    matrix(own.values(), spec.width),
                    matrix(own.value_heads, spec.width),
                    matrix(own.value_heads, spec.width, true),
                    matrix(2 * own.keys(), own.taps).weight,
                    matrix(own.values(), own.taps).weight,
                    mapped(gain(own.value_heads), [](float x) { return x * x / 4; }),
                    gain(own.value_size)};
    it.output_gate = matrix(own.values(), spec.width);
    it.attention_output = matrix(spec.width, own.values());
  }

  void add_experts(std::size_t count, std::size_t hidden, Layer& it) const {
    it.router = matrix(count, spec.width);
    while (it.experts.size() < count) {
      it.experts.push_back(
          {matrix(hidden, spec.width), matrix(hidden, spec.width), matrix(spec.width, hidden)});
    }
  }
};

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
  const RandomTensors draw{spec, random, scale};
  Model model;
  model.spec = spec;
  std::vector<float> embedding = random.floats(spec.vocabulary * spec.width, scale);
  for (std::size_t i = 0; i < embedding.size(); i += 211) embedding[i] *= 100;
  model.token_embedding = tensor_of(embedding, spec.width);
  model.position_embedding = draw.matrix(spec.context, spec.width).weight;
  for (const LayerSpec& layer : spec.layers) model.layers.push_back(draw.layer(layer));
  model.final_norm = draw.norm();
  model.head = draw.matrix(spec.vocabulary, spec.width);
  if (const std::size_t all = spec.layers.size() * spec.layer_inputs; all > 0) {
    model.layer_inputs = {draw.matrix(spec.vocabulary, all).weight, draw.matrix(all, spec.width),
                          draw.gain(spec.layer_inputs)};
  }
  return model;
}

}  // namespace dtrans::model
