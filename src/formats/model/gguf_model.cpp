#include "formats/model/gguf_model.h"

#include <fmt/core.h>

#include <limits>

namespace dtrans::model {

Spec read_common_keys(const Gguf& gguf, TensorList& tensors) {
  Spec spec;
  spec.architecture = gguf.string("general.architecture");
  const std::string own = spec.architecture + ".";
  const std::size_t layers = gguf.whole(own + "block_count", 1, kMostLayers);
  spec.width = gguf.whole(own + "embedding_length", 1, kLargestWidth);
  LayerSpec layer;
  layer.attention.heads = gguf.whole(own + "attention.head_count", 1, kMostHeads);
  layer.attention.kv_heads = layer.attention.heads;
  layer.attention.head_size = spec.width / layer.attention.heads;
  while (spec.layers.size() < layers) {
    layer.feed_forward.hidden = gguf.whole_for_layer(own + "feed_forward_length",
                                                     spec.layers.size(), 1, numerics::kLongestRow);
    spec.layers.push_back(layer);
  }
  if (gguf.whole(own + "attention.causal", 0, 1, 1) == 0)
    gguf.unsupported(own + "attention.causal", "causal attention");
  spec.context = gguf.whole(own + "context_length", 1, kLongestDeclaredContext);
  spec.tied_head = !tensors.has("output.weight");
  spec.vocabulary = tensors.stored("token_embd.weight").dimensions.front();
  if (spec.vocabulary == 0 || spec.vocabulary > kLargestVocabulary)
    gguf.reject("token_embd.weight", fmt::format("must have 1 to {} rows", kLargestVocabulary));
  return spec;
}

std::size_t read_window(const Gguf& gguf) {
  return gguf.whole(gguf.string("general.architecture") + ".attention.sliding_window", 0,
                    kLongestDeclaredContext, 0);
}

Model open_gguf_tensors(const Gguf& gguf, TensorList& tensors, const Spec& spec,
                        OpenLayer open_layer, const char* final_norm) {
  for (const LayerSpec& layer : spec.layers) {
    if (const std::string problem = layer.attention.problem(); !problem.empty())
      gguf.reject(spec.architecture + ".attention.head_count", problem);
  }
  Model model;
  model.spec = spec;
  const auto table = [&](const char* name, std::size_t rows) {
    return tensors.stored(name).as_tensor({rows, spec.width});
  };
  model.token_embedding = table("token_embd.weight", spec.vocabulary);
  model.head.weight =
      spec.tied_head ? model.token_embedding : table("output.weight", spec.vocabulary);
  if (spec.learned_positions)
    model.position_embedding = table("position_embd.weight", spec.context);
  model.layer_inputs = open_layer_inputs(
      tensors, {"per_layer_token_embd", "per_layer_model_proj", "per_layer_proj_norm"}, spec);
  for (const LayerSpec& layer : spec.layers) {
    const std::string prefix = fmt::format("blk.{}.", model.layers.size());
    model.layers.push_back(open_layer({tensors, prefix, spec, layer}));
  }
  model.final_norm = open_norm(tensors, final_norm, spec);
  tensors.refuse_unused("");
  tensors.describe_in(model);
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
