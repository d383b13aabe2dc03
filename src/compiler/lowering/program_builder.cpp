#include "compiler/lowering/program_builder.h"

#include <algorithm>

namespace dtrans::compiler {

ProgramBuilder::ProgramBuilder(const model::Spec& spec, DType dtype, std::size_t context,
                               const Widths& widths)
    : spec_(spec), widths_(widths) {
  program().dtype = dtype;
  program().vocabulary = spec.vocabulary;
  program().context = context;
  program().buffers = {{"residual", numerics::padded(spec.width)}};
}

// Regions lie in the order in which they are read, so a token is one sweep through memory. A
// batch's journal holds a digest of these bytes, so a model that has been released keeps them.
Region ProgramBuilder::reserve(std::size_t bytes) {
  const Region region{program().data_bytes, bytes};
  program().data_bytes += numerics::padded(bytes);
  return region;
}

BufferId ProgramBuilder::buffer(std::string_view name, std::size_t least_width) {
  std::vector<Buffer>& buffers = program().buffers;
  const BufferId id = std::ranges::find(buffers, name, &Buffer::name) - buffers.begin();
  if (id == buffers.size()) buffers.push_back({std::string(name)});
  buffers[id].width = std::max(buffers[id].width, least_width);
  return id;
}

std::size_t ProgramBuilder::rope_table(std::size_t layer) {
  const model::AttentionSpec& attention = spec_.layers[layer].attention;
  std::vector<std::size_t>& layers = plan_.rope_layers;
  const auto alike = std::ranges::find_if(layers, [&](std::size_t other) {
    const model::AttentionSpec& it = spec_.layers[other].attention;
    return it.rope == attention.rope && it.head_size == attention.head_size;
  });
  if (alike != layers.end()) return alike - layers.begin();
  layers.push_back(layer);
  program().rope_tables.push_back({numerics::padded(attention.head_size), {}});
  return layers.size() - 1;
}

// A floor under epsilon keeps the norm of zeros finite.
RmsNorm ProgramBuilder::rms_norm(std::size_t count, std::size_t gains) {
  return {reserve_floats(gains),
          {1 / static_cast<float>(count),
           std::max(static_cast<float>(spec_.norm_epsilon), numerics::kLeastConstant)}};
}

void ProgramBuilder::add(Role role, BufferId source, BufferId result,
                         const decltype(Operation::kind)& kind) {
  program().operations.push_back({std::string(name_of(role)), layer_, source, result, kind});
  plan_.roles.push_back(role);
  std::size_t& width = program().buffers[result].width;
  width = std::max(width, program().results_of(program().operations.back()));
}

// A LayerNorm's shift becomes a bias.
void ProgramBuilder::add_matmul(Role role, BufferId source, BufferId result, Matmul matmul,
                                bool has_bias) {
  has_bias |= matmul.prologue && spec_.norm == model::NormKind::layer;
  matmul.scales = reserve_floats(matmul.outputs);
  matmul.bias = reserve_floats(has_bias ? matmul.outputs : 0);
  if (const auto own = widths_.find(program().operations.size()); own != widths_.end())
    matmul.bands = bands_for(own->second, matmul.inputs);
  matmul.weights = reserve(matmul.weight_bytes(program().dtype));
  add(role, source, result, matmul);
}

}  // namespace dtrans::compiler
