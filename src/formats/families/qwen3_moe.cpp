// Qwen3-MoE: Qwen3 whose feed-forwards are mixtures of experts.
#include "base/numerics/vector.h"
#include "formats/families/llama.h"

namespace dtrans::families {
namespace {

using model::Tensor;

// The experts' matrices are stacked, and together may have no more rows than an output head.
std::size_t most_experts(const Spec& spec, std::size_t hidden) {
  return std::min(numerics::kMostExperts,
                  model::kLargestVocabulary /
                      numerics::padded(std::max(2 * numerics::padded(hidden), spec.width)));
}

Spec read_qwen3_moe_config(const Json& config) {
  Spec spec = read_llama_like_config(config, {.kv_heads = 4, .context = 32768});
  read_biases(config, false, spec);
  set_qk_norm(model::QkNorm::each_head, spec);
  const std::size_t hidden =
      config["moe_intermediate_size"].whole_or(768, 1, model::kLargestExpert);
  const std::size_t count =
      config[config.has("num_experts") ? "num_experts" : "num_local_experts"].whole_or(
          128, 1, most_experts(spec, hidden));
  const model::ExpertsSpec experts{
      count, config["num_experts_per_tok"].whole(1, std::min(count, numerics::kMostChosen)),
      config["norm_topk_prob"].boolean_or(false)};

  std::vector<bool> is_dense(spec.layers.size());
  for (const Json& index : config["mlp_only_layers"].elements())
    is_dense[index.whole(0, is_dense.size() - 1)] = true;
  const std::size_t step = config["decoder_sparse_step"].whole_or(1, 1, model::kMostLayers);
  for (std::size_t index = 0; index < spec.layers.size(); ++index) {
    LayerSpec& it = spec.layers[index];
    if (config["use_sliding_window"].boolean_or(false))
      it.attention.window = model::read_window(config, model::kUsualWindow);
    if (!is_dense[index] && (index + 1) % step == 0)
      it.feed_forward = {.hidden = hidden, .experts = experts};
  }
  return spec;
}

// One matrix of a tensor that holds `count` of them.
Affine one_of(const Tensor& stack, std::size_t index, std::size_t count) {
  return {row_slice(stack, index * (stack.rows / count), stack.rows / count)};
}

// The experts are saved one by one, or stacked, with each one's gate before its up.
Layer open_qwen3_moe_layer(const LayerTensors& it) {
  Layer layer = open_llama_layer(it);
  if (!it.layer.feed_forward.experts) return layer;
  const std::size_t count = it.layer.feed_forward.experts->count;
  const std::size_t hidden = it.layer.feed_forward.hidden;
  const std::size_t width = it.spec.width;
  layer.router = it.matrix("mlp.gate", count, width, false);
  for (std::size_t index = 0; index < count; ++index) {
    if (it.has("mlp.experts.gate_up_proj")) {
      const Tensor both = it.tensor("mlp.experts.gate_up_proj", {count, 2 * hidden, width});
      const Tensor down = it.tensor("mlp.experts.down_proj", {count, width, hidden});
      layer.experts.push_back({one_of(both, 2 * index, 2 * count),
                               one_of(both, 2 * index + 1, 2 * count), one_of(down, index, count)});
      continue;
    }
    const std::string own = "mlp.experts." + std::to_string(index);
    layer.experts.push_back({it.matrix(own + ".gate_proj", hidden, width, false),
                             it.matrix(own + ".up_proj", hidden, width, false),
                             it.matrix(own + ".down_proj", width, hidden, false)});
  }
  return layer;
}

// GGUF does not say whether the weights are renormalised. In every Qwen3-MoE they are.
Spec read_qwen3_moe_gguf(const model::Gguf& gguf, model::TensorList& tensors) {
  Spec spec = read_llama_like_gguf_with_experts(gguf, tensors);
  set_qk_norm(model::QkNorm::each_head, spec);
  const std::size_t hidden =
      gguf.whole("qwen3moe.expert_feed_forward_length", 1, model::kLargestExpert);
  const std::size_t count = gguf.whole("qwen3moe.expert_count", 1, most_experts(spec, hidden));
  const model::ExpertsSpec experts{
      count, gguf.whole("qwen3moe.expert_used_count", 1, std::min(count, numerics::kMostChosen)),
      gguf.whole("qwen3moe.expert_weights_norm", 0, 1, 1) == 1};
  for (std::size_t index = 0; index < spec.layers.size(); ++index) {
    if (tensors.has("blk." + std::to_string(index) + ".ffn_gate_inp.weight"))
      spec.layers[index].feed_forward = {.hidden = hidden, .experts = experts};
  }
  return spec;
}

Layer open_qwen3_moe_gguf_layer(const LayerTensors& it) {
  Layer layer = open_neox_gguf_layer(it);
  if (!it.layer.feed_forward.experts) return layer;
  const std::size_t count = it.layer.feed_forward.experts->count;
  const std::size_t hidden = it.layer.feed_forward.hidden;
  const std::size_t width = it.spec.width;
  layer.router = it.matrix("ffn_gate_inp", count, width, false);
  const Tensor gate = it.tensor("ffn_gate_exps.weight", {count, hidden, width});
  const Tensor up = it.tensor("ffn_up_exps.weight", {count, hidden, width});
  const Tensor down = it.tensor("ffn_down_exps.weight", {count, width, hidden});
  for (std::size_t index = 0; index < count; ++index) {
    layer.experts.push_back(
        {one_of(gate, index, count), one_of(up, index, count), one_of(down, index, count)});
  }
  return layer;
}

}  // namespace

Family qwen3_moe() {
  return {.name = "qwen3_moe",
          .read_config = read_qwen3_moe_config,
          .checkpoint = llama_names(open_qwen3_moe_layer),
          .gguf_name = "qwen3moe",
          .read_gguf = read_qwen3_moe_gguf,
          .open_gguf_layer = open_qwen3_moe_gguf_layer};
}

}  // namespace dtrans::families
