#include "formats/model/checkpoint.h"

#include "base/support/fail.h"
#include "base/support/utf8.h"
#include "formats/model/safetensors.h"

namespace dtrans::model {
namespace {

// Leaves out PyTorch's buffers, such as attention masks, which are not weights.
StoredTensors list_tensors(Folder& folder) {
  StoredTensors tensors;
  for (auto& [name, tensor] : open_safetensors(folder)) {
    std::string_view bare = without_model_prefix(name);
    if (bare == "embed_out.weight") bare = kHeadName;
    const bool is_buffer = name.ends_with(".attn.bias") || name.ends_with(".attention.bias") ||
                           name.ends_with(".masked_bias") || name.ends_with(".rotary_emb.inv_freq");
    if (!is_buffer && !tensors.emplace(bare, std::move(tensor)).second) {
      fail(ErrorKind::bad_input, "{} holds tensor {} under two names", folder.describe(),
           quote(bare));
    }
  }
  return tensors;
}

// A tied matrix is saved under either of its names, or under both; and two may differ.
void list_under_both_names(StoredTensors& tensors, const std::string& embedding, Spec& spec) {
  const bool has_head = tensors.contains(kHeadName);
  spec.tied_head = spec.tied_head && tensors.contains(embedding) != has_head;
  if (!spec.tied_head) return;
  tensors.emplace(has_head ? embedding : kHeadName, tensors.at(has_head ? kHeadName : embedding));
}

void add_one_to_gains(Model& model) {
  const auto add_one = [](Tensor& gain) {
    if (gain.is_present()) gain = mapped(gain, [](float value) { return 1 + value; });
  };
  add_one(model.final_norm.weight);
  for (Layer& it : model.layers) {
    for (Tensor* const gain :
         {&it.attention_norm.weight, &it.query_norm, &it.key_norm, &it.attention_post_norm,
          &it.feed_forward_norm.weight, &it.feed_forward_post_norm})
      add_one(*gain);
  }
}

}  // namespace

std::string_view without_model_prefix(std::string_view name) {
  for (const std::string_view prefix : {"_orig_mod.", "transformer.", "gpt_neox.",
                                        "language_model.", "model.", "language_model."}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return name;
}

Model open_checkpoint(Folder& folder, Spec spec, const CheckpointNames& family,
                      const Amend& amend) {
  StoredTensors tensors = list_tensors(folder);
  list_under_both_names(tensors, family.token_embedding, spec);
  if (amend) amend(tensors, spec);
  TensorList names(std::move(tensors), folder.describe());

  Model model;
  model.spec = spec;
  const Dimensions table = {spec.vocabulary, spec.width};
  model.token_embedding = names.stored(family.token_embedding).as_tensor(table);
  model.head.weight = names.stored(kHeadName).as_tensor(table);
  names.refuse_unused("lm_head.");
  if (spec.learned_positions) {
    model.position_embedding =
        names.stored(family.position_embedding).as_tensor({spec.context, spec.width});
  }
  for (const LayerSpec& layer : spec.layers) {
    const std::string prefix = fmt::format("{}.{}.", family.layers, model.layers.size());
    model.layers.push_back(family.open_layer({names, prefix, spec, layer}));
    names.refuse_unused(prefix);
  }
  model.final_norm = open_norm(names, family.final_norm, spec);
  model.layer_inputs = open_layer_inputs(names, family.layer_inputs, spec);
  if (family.gains_are_less_one) add_one_to_gains(model);
  names.describe_in(model);
  model.files.push_back(std::make_shared<const File>(folder.require("config.json")));
  return model;
}

}  // namespace dtrans::model
