#include "formats/model/layer_tensors.h"

namespace dtrans::model {
namespace {

Affine chosen_outputs(const Affine& affine, std::size_t count, const Permutation& source) {
  return {chosen_rows(affine.weight, count, source),
          affine.bias.is_present() ? chosen_columns(affine.bias, count, source) : Tensor()};
}

}  // namespace

Affine open_norm(TensorList& tensors, const std::string& name, const Spec& spec) {
  return tensors.affine(name, {spec.width}, spec.norm == NormKind::layer ? spec.width : 0);
}

Tensor LayerTensors::tensor(const std::string& name, const Dimensions& dimensions) const {
  return tensors.stored(prefix + name).as_tensor(dimensions);
}

Affine LayerTensors::norm(const std::string& name) const {
  return open_norm(tensors, prefix + name, spec);
}

Tensor LayerTensors::vector(const std::string& name, std::size_t size) const {
  return tensors.affine(prefix + name, {size}, 0).weight;
}

Affine LayerTensors::matrix(const std::string& name, std::size_t outputs, std::size_t inputs,
                            bool bias) const {
  return tensors.affine(prefix + name, {outputs, inputs}, bias ? outputs : 0);
}

LayerInputs open_layer_inputs(TensorList& tensors, const LayerInputNames& names, const Spec& spec) {
  const std::size_t all = spec.layers.size() * spec.layer_inputs;
  if (all == 0) return {};
  return {tensors.affine(names.embedding, {spec.vocabulary, all}, 0).weight,
          tensors.affine(names.projection, {all, spec.width}, 0),
          tensors.affine(names.norm, {spec.layer_inputs}, 0).weight};
}

Affine output_slice(const Affine& affine, std::size_t first, std::size_t count) {
  return chosen_outputs(affine, count, [first](std::size_t i) { return first + i; });
}

Affine share_of_each_head(const Affine& affine, std::size_t head_size, std::size_t share,
                          std::size_t shares) {
  return chosen_outputs(affine, affine.weight.rows / shares, [=](std::size_t i) {
    return (i / head_size * shares + share) * head_size + i % head_size;
  });
}

void make_pairs_neighbours(const AttentionSpec& attention, Layer& layer) {
  const Permutation source = [size = attention.head_size,
                              rotated = attention.rotated()](std::size_t i) {
    const std::size_t within = i % size;
    return within < rotated ? i - within + within / 2 + within % 2 * (rotated / 2) : i;
  };
  for (Affine* const it : {&layer.query, &layer.key}) {
    if (it->weight.is_present()) *it = chosen_outputs(*it, it->weight.rows, source);
  }
  for (Tensor* const gain : {&layer.query_norm, &layer.key_norm}) {
    if (gain->is_present()) *gain = permuted_columns(*gain, source);
  }
}

}  // namespace dtrans::model
