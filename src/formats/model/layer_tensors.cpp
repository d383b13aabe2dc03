#include "formats/model/layer_tensors.h"

namespace dtrans::model {

Affine open_norm(TensorList& tensors, const std::string& name, const Spec& spec) {
  return tensors.affine(name, {spec.width}, spec.norm == NormKind::layer ? spec.width : 0);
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

}  // namespace dtrans::model
