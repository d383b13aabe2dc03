#include "compiler/lowering/qk_norm.h"

#include <algorithm>

#include "base/support/utf8.h"
#include "compiler/lowering/gather.h"
#include "compiler/lowering/rounding.h"

namespace dtrans::compiler {

// The norm would undo a factor in the queries' matrix, so that factor goes into their gain.
void write_qk_gains(const model::Model& model, std::size_t layer, const HeadNorm& norm,
                    Program& program) {
  const model::AttentionSpec& attention = model.spec.layers[layer].attention;
  auto* gains = program.at<float>(norm.norm.gain);
  const auto write = [&](const model::Tensor& tensor, std::size_t heads, double factor) {
    const std::string name = quote(tensor.name);
    std::vector<float> gain = tensor.read_all();
    for (float& value : gain) value = constant(factor * value, name);
    for (; heads > 0; --heads, gains += norm.head_size) std::ranges::copy(gain, gains);
  };
  write(model.layers[layer].query_norm, attention.heads, query_factor(attention));
  write(model.layers[layer].key_norm, attention.kv_heads, 1);
}

}  // namespace dtrans::compiler
