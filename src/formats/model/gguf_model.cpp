#include "formats/model/gguf_model.h"

#include <fmt/core.h>

#include <limits>

namespace dtrans::model {
namespace {

void read_rotary(const Gguf& gguf, Shape& shape) {
  shape.rotary_base = gguf.number("llama.rope.freq_base", 1, 1e12, 10000);
  const std::string turned = "llama.rope.dimension_count";
  if (gguf.whole(turned, 0, kLargestWidth, shape.head_size) != shape.head_size)
    gguf.unsupported(turned, "turning the whole head");

  const std::string type = "llama.rope.scaling.type";
  if (gguf.string(type, "linear") == "none") return;
  if (gguf.string(type, "linear") != "linear") gguf.unsupported(type, "none and linear");
  const double factor = gguf.number("llama.rope.scaling.factor", 0, 1e6,
                                    gguf.number("llama.rope.scale_linear", 0, 1e6, 0));
  if (factor > 1) shape.rotary_scaling = {RotaryScaling::Kind::linear, factor};
}

void read_llama(const Gguf& gguf, const TensorList& tensors, Shape& shape) {
  if (gguf.whole("llama.expert_count", 0, 1 << 20, 0) > 0)
    gguf.unsupported("llama.expert_count", "models without experts");
  shape.kv_heads = gguf.whole("llama.attention.head_count_kv", 1, shape.heads, shape.heads);
  shape.head_size = gguf.whole("llama.attention.key_length", 1, kLargestWidth, shape.head_size);
  shape.norm_epsilon = gguf.number("llama.attention.layer_norm_rms_epsilon", 0, 1);
  shape.qkv_bias = tensors.has("blk.0.attn_q.bias");
  shape.attention_output_bias = tensors.has("blk.0.attn_output.bias");
  shape.feed_forward_bias = tensors.has("blk.0.ffn_up.bias");
  read_rotary(gguf, shape);
}

Shape read_shape(const Gguf& gguf, TensorList& tensors) {
  if (gguf.whole("split.count", 0, 1 << 20, 1) > 1)
    gguf.unsupported("split.count", "single files; llama-gguf-split --merge makes one");
  Shape shape;
  shape.architecture = gguf.string("general.architecture");
  if (shape.architecture != "gpt2" && shape.architecture != "llama")
    gguf.unsupported("general.architecture", "gpt2 and llama");
  const std::string own = shape.architecture + ".";
  shape.layers = gguf.whole(own + "block_count", 1, kMostLayers);
  shape.width = gguf.whole(own + "embedding_length", 1, kLargestWidth);
  shape.hidden = gguf.whole(own + "feed_forward_length", 1, numerics::kLongestRow);
  shape.heads = shape.kv_heads = gguf.whole(own + "attention.head_count", 1, kMostHeads);
  shape.head_size = shape.width / shape.heads;
  shape.context = gguf.whole(own + "context_length", 1, kLongestDeclaredContext);
  shape.tied_head = !tensors.has("output.weight");
  shape.vocabulary = tensors.stored("token_embd.weight").dimensions.front();
  if (shape.vocabulary == 0 || shape.vocabulary > kLargestVocabulary)
    gguf.reject("token_embd.weight", fmt::format("must have 1 to {} rows", kLargestVocabulary));

  if (shape.architecture == "llama") {
    read_llama(gguf, tensors, shape);
  } else {
    shape.make_gpt2();
    shape.norm_epsilon = gguf.number("gpt2.attention.layer_norm_epsilon", 0, 1);
  }
  if (const std::string problem = shape.problem_with_heads(); !problem.empty())
    gguf.reject(own + "attention.head_count", problem);
  return shape;
}

Affine open_norm(TensorList& tensors, const std::string& name, const Shape& shape) {
  return tensors.affine(name, {shape.width}, shape.norm == NormKind::layer ? shape.width : 0);
}

Layer open_layer(TensorList& tensors, const std::string& prefix, const Shape& shape) {
  const auto matrix = [&](const char* name, std::size_t outputs, std::size_t inputs, bool bias) {
    return tensors.affine(prefix + name, {outputs, inputs}, bias ? outputs : 0);
  };
  const std::size_t width = shape.width;
  const std::size_t queries = shape.heads * shape.head_size;
  const std::size_t keys = shape.kv_heads * shape.head_size;
  Layer layer;
  if (shape.architecture == "gpt2") {
    const Affine qkv = matrix("attn_qkv", 3 * queries, width, true);
    const auto third = [&](std::size_t index) {
      return Affine{row_slice(qkv.weight, index * queries, queries),
                    column_slice(qkv.bias, index * queries, queries)};
    };
    layer.query = third(0);
    layer.key = third(1);
    layer.value = third(2);
  } else {
    layer.query = matrix("attn_q", queries, width, shape.qkv_bias);
    layer.key = matrix("attn_k", keys, width, shape.qkv_bias);
    layer.value = matrix("attn_v", keys, width, shape.qkv_bias);
    layer.gate = matrix("ffn_gate", shape.hidden, width, shape.feed_forward_bias);
  }
  layer.attention_norm = open_norm(tensors, prefix + "attn_norm", shape);
  layer.attention_output = matrix("attn_output", width, queries, shape.attention_output_bias);
  layer.feed_forward_norm = open_norm(tensors, prefix + "ffn_norm", shape);
  layer.up = matrix("ffn_up", shape.hidden, width, shape.feed_forward_bias);
  layer.down = matrix("ffn_down", width, shape.hidden, shape.feed_forward_bias);
  return layer;
}

}  // namespace

Model open_model(const Gguf& gguf) {
  TensorList tensors(gguf.tensors(), quote_path(gguf.path()));
  Model model;
  model.shape = read_shape(gguf, tensors);
  const Shape& shape = model.shape;
  const auto table = [&](const char* name, std::size_t rows) {
    return tensors.stored(name).as_tensor({rows, shape.width});
  };
  model.token_embedding = table("token_embd.weight", shape.vocabulary);
  model.head.weight =
      shape.tied_head ? model.token_embedding : table("output.weight", shape.vocabulary);
  if (shape.positions == Positions::learned) {
    model.position_embedding = table("position_embd.weight", shape.context);
  } else if (tensors.has("rope_freqs.weight")) {
    model.rotary_divisors = tensors.stored("rope_freqs.weight").as_tensor({shape.head_size / 2});
  }
  for (std::size_t layer = 0; layer < shape.layers; ++layer)
    model.layers.push_back(open_layer(tensors, fmt::format("blk.{}.", layer), shape));
  model.final_norm = open_norm(tensors, "output_norm", shape);
  tensors.refuse_unused("");
  tensors.describe_in(model, "blk.0.ffn_up.weight");
  return model;
}

SpecialTokens read_special_tokens(const Gguf& gguf) {
  // Writers spell "none" as -1, with a sign or without.
  const auto id_of = [&](const char* role) -> std::optional<Token> {
    const double id = gguf.number(fmt::format("tokenizer.ggml.{}_token_id", role), -1, 0x1p32, -1);
    if (id < 0 || id > std::numeric_limits<Token>::max()) return std::nullopt;
    return static_cast<Token>(id);
  };
  SpecialTokens special{id_of("bos"), {}};
  for (const char* role : {"eos", "eot", "eom"}) {
    if (const auto id = id_of(role)) special.eos.push_back(*id);
  }
  return special;
}

}  // namespace dtrans::model
